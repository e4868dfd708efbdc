use hostcheck_mocks::{Call, Event, Journal, Script};

#[test]
fn mistakes_are_errors_at_their_line() {
    let rule = |keys: &str| format!("tools = ['echo']\n[[rule]]\n{keys}");
    for (script, line, problem) in [
        ("\ntool = ['echo']".to_owned(), 2, "unknown field `tool`"),
        ("tools = [\n'a',\n{ name = 'b', readonly = true }]".to_owned(), 3, "unknown field `readonly`"),
        ("tools = [\n'a',\n{ name = 'b', text = '', result = {} }]".to_owned(), 3, "not both"),
        ("\nhang = 'tool/call'".to_owned(), 2, "unknown trigger `tool/call`"),
        ("\nstatus = 99".to_owned(), 2, "between 200 and 599"),
        ("\nhttp.headers = { 'a b' = 'c' }".to_owned(), 2, "invalid name"),
        ("cursors = ['a']".to_owned(), 1, "needs `page_size`"),
        ("stderr = '%fill:99999999999%'".to_owned(), 1, "limited to"),
        (rule("on = 'start'\ndo = ['reply']"), 2, "needs a rule on a request"),
        (rule("on = 'GET'\ndo = [{ notify = 'x' }]"), 2, "needs a rule on a method"),
        (rule("on = '*'\ndo = ['hang', 'reply']"), 2, "nothing may follow"),
        (rule("on = '*'\ndo = [{ error = { code = 1, message = '', date = 1 } }]"), 4, "date"),
        (rule("on = 'tools/call'\ntool = 'ecco'\ndo = ['hang']"), 1, "no tool `ecco`"),
        (rule("on = '*'\nstate = 'late'\ndo = ['hang']"), 1, "no rule sets the state `late`"),
        ("completions.town = ['Oslo']".to_owned(), 1, "no prompt or template has an argument `town`"),
        (rule("on = '*'\ndo = [{ host_task = { ask = 'poll', id = 'a' } }]"), 4, "take no `id`"),
        (rule("on = '*'\ndo = [{ sample = { text = '', hold = 'a', refuse = true } }]"), 4, "not both"),
        (rule("on = '*'\ndo = ['expire_tokens']"), 1, "need `oauth`"),
    ] {
        let error = toml::from_str::<Script>(&script).unwrap_err();
        assert!(error.message().contains(problem), "{script}: {error}");
        let start = error.span().map_or(0, |span| span.start);
        assert_eq!(script[..start].matches('\n').count() + 1, line, "{script}: {error}");
    }
}

#[test]
fn a_call_must_name_a_tool() {
    assert!(toml::from_str::<Call>("mock = 'docs'\ntool = 'echo'").is_ok());
    assert!(toml::from_str::<Call>("tool = 'gone'\nabsent = true").unwrap().absent);
    for bad in ["", "mock = 'docs'\nname = 'echo'", "tool = 'echo'\nargs = {}", "name = 'echo'\nabsent = true"] {
        assert!(toml::from_str::<Call>(bad).is_err(), "{bad}");
    }
}

#[test]
fn a_call_about_resources_names_a_server_and_nothing_else() {
    assert!(toml::from_str::<Call>("server = 'docs'\nread = 'docs://guide'").is_ok());
    for bad in ["read = 'a'", "server = 's'\ntool = 't'", "server = 's'\nread = 'a'\nlist = 'templates'"] {
        assert!(toml::from_str::<Call>(bad).is_err(), "{bad}");
    }
}

#[test]
fn a_call_can_have_null_arguments() {
    let call: Call = toml::from_str("tool = 'a'\narguments = { b = ['%null%'], c = 'no %null%' }").unwrap();
    assert_eq!(call.arguments, Some(serde_json::json!({ "b": [null], "c": "no %null%" })));
}

#[test]
fn a_script_names_its_tools_and_barriers() {
    let script: Script = toml::from_str(
        r#"
        tools = ["echo", { name = "page", copies = 2 }]
        hang = "barrier:stuck"
        [[rule]]
        on = "barrier:go"
        do = [{ hold = "later" }, { add_tools = ["echo", "added"] }, { release = "done" }, { hold = "go" }]
        [[rule]]
        on = "tools/list"
        do = [
            { send = { id = "%id%", result.tools = [{ name = "sent" }] } },
            { raw = 'data: {"id":%id%,"result":{"tools":[{"name":"raw"}]}} and noise' },
            { result.tools = [{ name = "scripted" }] },
        ]
        "#,
    )
    .unwrap();
    assert_eq!(script.tool_names(), ["echo", "page_1", "page_2", "added", "sent", "raw", "scripted"]);
    assert_eq!(script.barriers_awaited(), ["stuck", "go", "later"]);
    assert_eq!(script.barriers_released(), ["done"]);
}

#[test]
fn the_manual_covers_every_key_and_event() {
    let manual = concat!(
        include_str!("../../../docs/mocks.md"),
        include_str!("../../../docs/oauth.md"),
        include_str!("../../../docs/network.md"),
        include_str!("../../../docs/model.md")
    );
    let words: Vec<_> = manual.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    let mut schemas = vec![schemars::schema_for!((Script, Call, Event)).to_value()];
    while let Some(schema) = schemas.pop() {
        for key in schema["properties"].as_object().into_iter().flat_map(|keys| keys.keys()) {
            assert!(words.contains(&key.as_str()), "the manual lacks `{key}`");
        }
        schemas.extend(schema.as_object().into_iter().flat_map(|members| members.values().cloned()));
        schemas.extend(schema.as_array().into_iter().flatten().cloned());
    }
}

#[test]
fn a_full_journal_says_so() {
    let journal = Journal::new();
    (0..50_000).for_each(|_| journal.record("docs", Event::Eof { instance: 1 }));
    assert!(!journal.overflowed());
    journal.record("docs", Event::Eof { instance: 1 });
    assert_eq!((journal.overflowed(), journal.len()), (true, 50_000));
}
