//! The formats of a host's config files. Each is read into, and written from, a JSON value.

use jsonc_parser::ParseOptions;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::fill::holds_no_text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "UPPERCASE")]
pub enum ConfigFormat {
    Json,
    /// JSON with comments and trailing commas.
    Jsonc,
    Toml,
    Yaml,
}

holds_no_text!(ConfigFormat);

/// The parser's defaults allow much more than JSONC does, and would let a damaged file pass.
const JSONC: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

impl ConfigFormat {
    /// By the file's extension. Any other name, such as `.acmerc`, means JSON.
    pub fn of(path: &str) -> Self {
        match path.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase()).as_deref() {
            Some("jsonc") => Self::Jsonc,
            Some("toml") => Self::Toml,
            Some("yaml" | "yml") => Self::Yaml,
            _ => Self::Json,
        }
    }

    pub fn write(self, document: &Value) -> Result<String, String> {
        match self {
            Self::Json | Self::Jsonc => Ok(format!("{document:#}\n")),
            Self::Toml => toml::to_string(document).map_err(|cause| cause.to_string()),
            Self::Yaml => {
                // Parsers disagree on whether a bare `on`, `1.10` or `2025-11-25` is text. Quotes also keep each
                // value on one line, so a scenario can put a comment above any line.
                let options = serde_saphyr::ser_options! { quote_all: true, prefer_block_scalars: false };
                serde_saphyr::to_string_with_options(document, options).map_err(|cause| cause.to_string())
            }
        }
    }

    pub fn read(self, text: &str) -> Result<Value, String> {
        let text = text.trim_start_matches('\u{feff}');
        match self {
            Self::Json => serde_json::from_str(text).map_err(|cause| cause.to_string()),
            Self::Jsonc => jsonc_parser::parse_to_serde_value(text, &JSONC).map_err(|cause| cause.to_string()),
            Self::Toml => toml::from_str(text).map_err(|cause| cause.to_string()),
            Self::Yaml => {
                // As in YAML 1.2, where a bare `yes` or `n` is text.
                let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
                serde_saphyr::from_str_with_options(text, options).map_err(|cause| cause.to_string())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::ConfigFormat::{Json, Jsonc, Toml, Yaml};
    use super::*;
    use crate::parse::adapter::Shape;

    /// Any text, and often one that some format could take for something else.
    fn text() -> impl Strategy<Value = String> {
        prop_oneof![
            "(?s).{0,8}",
            r#"[-:#&*!|>'"%@`{}\[\], \n\t\\/a1.]{0,6}"#,
            "yes|on|n|null|~|true|1\\.10|0x1f|<<|---"
        ]
    }

    fn value() -> impl Strategy<Value = Value> {
        let scalar = prop_oneof![text().prop_map(Value::from), any::<i64>().prop_map(Value::from), Just(true.into())];
        scalar.prop_recursive(3, 12, 3, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                prop::collection::vec((text(), inner), 0..3).prop_map(Value::from_iter),
            ]
        })
    }

    /// A config file in either shape.
    fn document() -> impl Strategy<Value = Value> {
        let servers = prop::collection::vec((text(), value()), 0..3);
        (servers, prop_oneof![Just(Shape::Map), Just(Shape::List)], value()).prop_map(|(servers, shape, rest)| {
            let entries = servers.into_iter().map(|(name, field)| (name.clone(), json!({ "name": name, "x": field })));
            json!({ "servers": shape.arrange(entries.collect()), "rest": rest })
        })
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn what_is_written_is_read_again_also_as_windows_saves_it(document in document()) {
            for format in [Json, Jsonc, Toml, Yaml] {
                let text = format.write(&document).unwrap();
                prop_assert_eq!(format.read(&text), Ok(document.clone()), "{}", text);
                // In TOML's strings of several lines, the line ends are part of the value.
                let has_long_string = format == Toml && (text.contains("\"\"\"\n") || text.contains("'''\n"));
                let saved = format!("\u{feff}{}", text.replace('\n', if has_long_string { "\n" } else { "\r\n" }));
                prop_assert_eq!(format.read(&saved), Ok(document.clone()), "{}", saved);
            }
        }

        /// The scenarios on files that do not parse rest on this.
        #[test]
        fn a_merge_marker_breaks_every_format(document in document()) {
            for format in [Json, Jsonc, Toml, Yaml] {
                let text = format.write(&document).unwrap() + "\n<<<<<<< unfinished merge\n";
                prop_assert!(format.read(&text).is_err(), "{}", text);
            }
        }
    }

    #[test]
    fn the_extension_gives_the_format() {
        let paths = ["a.json", "a.jsonc", "a.toml", "a.yaml", "a.YML", ".acmerc", "a.toml/config"];
        assert_eq!(paths.map(ConfigFormat::of), [Json, Jsonc, Toml, Yaml, Yaml, Json, Json]);
    }

    #[test]
    fn jsonc_is_json_with_comments_and_trailing_commas_and_no_more() {
        let text = "// a\n{ /* b */ \"url\": \"http://x\", }";
        assert_eq!(Jsonc.read(text), Ok(json!({ "url": "http://x" })));
        assert!(Json.read(text).is_err());
        for damaged in ["{ a: 1 }", "{ \"a\": 1 \"b\": 2 }", "{ 'a': 1 }"] {
            assert!(Jsonc.read(damaged).is_err(), "{damaged}");
        }
    }

    #[test]
    fn yaml_is_read_as_hosts_save_it_and_written_so_that_old_parsers_agree() {
        let saved = "---\n# a\nbase: &b { n: 1 }\nservers:\n  - name: no\n    env: *b\n";
        assert_eq!(Yaml.read(saved).unwrap()["servers"], json!([{ "name": "no", "env": { "n": 1 } }]));
        let written = Yaml.write(&json!({ "on": ["2025-11-25", "12:30"] })).unwrap().replace('"', "'");
        assert_eq!(written, "'on':\n- '2025-11-25'\n- '12:30'\n");
    }
}
