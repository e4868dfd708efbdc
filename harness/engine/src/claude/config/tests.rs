use proptest::prelude::*;
use serde_json::{Value, json};

use super::diagnostic::Origin;
use super::endpoint::normal_url;
use super::expand::{Env, Expander, Field, PluginVars};
use super::layer::{Layer, Plugin, PluginState};
use super::parse::parse;
use super::precedence::{Config, Decisions, resolve};
use super::source::Source;

const BY_NAME: [Source; 5] = [Source::Managed, Source::Session, Source::Local, Source::Project, Source::User];

fn env(name: &str, value: &str) -> Env {
    Env::from([(name.to_owned(), value.to_owned())])
}

fn layer(source: Source, name: &str, entry: Value) -> Layer {
    let plugin =
        Plugin { name: "kit".to_owned(), synced: false, state: PluginState::Enabled, vars: PluginVars::default() };
    let servers = [(name.to_owned(), entry)].into_iter().collect();
    Layer {
        plugin: (source == Source::Plugin).then_some(plugin),
        ..Layer::new(Origin { source, location: String::new() }, servers)
    }
}

fn approved(layers: Vec<Layer>) -> Config {
    resolve(layers, Decisions { approve_all: true, ..Decisions::default() }, &Default::default())
}

prop_compose! {
    /// Two spellings of one endpoint.
    fn spellings()(
        (scheme, port) in prop::sample::select(vec![("http", 80), ("https", 443), ("ws", 80), ("wss", 443)]),
        host in "[a-w]{1,8}\\.test",
        path in "(/[a-z]{1,4}){0,3}",
        query in "(\\?k=[a-z])?",
        [upper_scheme, upper_host, with_port, slash] in any::<[bool; 4]>(),
    ) -> (String, String) {
        let case = |text: &str, upper| if upper { text.to_uppercase() } else { text.to_owned() };
        let port = if with_port { format!(":{port}") } else { String::new() };
        let slash = if slash { "/" } else { "" };
        let other = format!("{}://{}{port}{path}{slash}{query}", case(scheme, upper_scheme), case(&host, upper_host));
        (format!("{scheme}://{host}{path}{query}"), other)
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn text_whose_names_are_all_unset_is_unchanged(text in "[${}a-c é]{0,24}") {
        prop_assert_eq!(Expander::new(&Env::new(), None).text(Field::Env, &text), text);
    }

    #[test]
    fn a_value_is_inserted_once_and_beats_the_default(before in "[a-z}]{0,6}", value in "(\\$\\{V\\}|[a-z$]){0,4}") {
        let env = env("V", &value);
        let expanded = Expander::new(&env, None).text(Field::Env, &format!("{before}${{V}}/${{V:-other}}"));
        prop_assert_eq!(expanded, format!("{before}{value}/{value}"));
    }

    #[test]
    fn an_unset_name_gives_its_whole_default_or_is_reported(default in "(:-|[a-z/ ]){0,6}") {
        let env = Env::new();
        let mut expander = Expander::new(&env, None);
        let expanded = expander.text(Field::Url, &format!("${{A:-{default}}}${{B}}${{B}}"));
        prop_assert_eq!(expanded, format!("{default}${{B}}${{B}}"));
        prop_assert_eq!(Vec::from_iter(expander.seen.missing), ["B"]);
    }

    #[test]
    fn what_is_no_reference_stays_unreported_and_hides_none(body in "(input:k|env:V|1|a-b|a\\.b:-d| V|)") {
        let env = env("V", "set");
        let mut expander = Expander::new(&env, None);
        let expanded = expander.text(Field::Env, &format!("${{{body}}}${{{body}${{V}}}}"));
        prop_assert_eq!(expanded, format!("${{{body}}}${{{body}set}}"));
        prop_assert!(expander.seen.missing.is_empty());
    }

    #[test]
    fn a_credential_reaches_a_child_but_no_remote(secret in "[a-z]{1,8}", default in "(:-[a-z]{0,4})?") {
        let env = env("NPM_TOKEN", &secret);
        let expand = |field| Expander::new(&env, None).text(field, &format!("${{NPM_TOKEN{default}}}"));
        prop_assert_eq!([expand(Field::Url), expand(Field::Header)], ["", ""]);
        prop_assert_eq!([expand(Field::CommandLine), expand(Field::Env)], [secret.as_str(); 2]);
    }

    #[test]
    fn spellings_of_one_endpoint_are_equal((plain, other) in spellings()) {
        prop_assert_eq!(normal_url(&plain), normal_url(&other));
    }

    #[test]
    fn any_other_difference_makes_another_endpoint(host in "[a-w]{1,8}", path in "[a-z]{1,6}") {
        let urls = [
            format!("http://{host}/{path}"),
            format!("https://{host}/{path}"),
            format!("http://{host}:443/{path}"),
            format!("http://{host}s/{path}"),
            format!("http://{host}/{}", path.to_uppercase()),
            format!("http://{host}/{path}?a"),
        ];
        let distinct: std::collections::HashSet<_> = urls.iter().map(|url| normal_url(url)).collect();
        prop_assert_eq!(distinct.len(), urls.len());
    }

    #[test]
    fn the_highest_scope_wins_whole_in_any_order(
        sources in prop::sample::subsequence(BY_NAME.to_vec(), 1..=5).prop_shuffle(),
    ) {
        let entry = |source: Source| json!({ "command": format!("{source:?}"), "env": { format!("{source:?}"): "" } });
        let config = approved(sources.iter().map(|source| layer(*source, "docs", entry(*source))).collect());
        let highest = BY_NAME.into_iter().find(|source| sources.contains(source)).unwrap();
        prop_assert_eq!(config.servers.len(), 1);
        prop_assert_eq!(&config.servers["docs"].entry, &parse(&entry(highest)).unwrap().0);
        let scopes = sources.iter().filter(|source| source.is_scope()).count();
        prop_assert_eq!(config.conflicts.len(), usize::from(scopes > 1));
    }

    #[test]
    fn plugins_and_connectors_yield_by_endpoint_and_scopes_do_not(
        (plain, other) in spellings(),
        source in prop::sample::select(BY_NAME.to_vec()),
    ) {
        let config = approved(vec![
            layer(Source::Connector, "c", json!({ "type": "claudeai-proxy", "id": "c", "url": other })),
            layer(Source::Plugin, "p", json!({ "type": "http", "url": other })),
            layer(source, "first", json!({ "type": "http", "url": plain })),
            layer(Source::User, "second", json!({ "type": "http", "url": other })),
        ]);
        prop_assert_eq!(Vec::from_iter(config.servers.keys()), ["first", "second"]);
    }

    #[test]
    fn a_shown_entry_reads_back_as_itself(
        kind in prop::sample::select(vec!["http", "streamable-http", "sse"]),
        hint in 1..600_000_u64,
        headers in prop::collection::hash_map("[a-z]{1,4}", ".{0,6}", 0..3),
    ) {
        let written = json!({ "type": kind, "url": "u", "headers": headers, "request_timeout_ms": hint });
        let (entry, _) = parse(&written).unwrap();
        prop_assert_eq!(entry.options.timeout.unwrap().get(), hint.min(300_000));
        prop_assert_eq!(parse(&json!(entry)).unwrap(), (entry, Vec::new()));
    }
}
