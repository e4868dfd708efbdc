//! What Muse Code 1.3.0 does to `mcpServers` whenever it saves its settings. The loss is documented, so it is kept.

use serde_json::Value;

use super::config::layer::{LEGACY_SERVERS, SERVERS};
use crate::json::Json;

/// The order in which fields are written. Fields that are not listed follow, in their own order.
const FIELD_ORDER: [&str; 9] = ["enabled", "mode", "transport", "command", "args", "env", "framing", "url", "headers"];

pub fn rewrite(root: &mut Json) {
    for key in [SERVERS, LEGACY_SERVERS] {
        let Some(Value::Object(servers)) = root.get_mut(key) else { continue };
        servers.sort_keys();
        for entry in servers.values_mut().filter_map(Value::as_object_mut) {
            let mut fields: Vec<_> = std::mem::take(entry).into_iter().filter(|(key, v)| survives(key, v)).collect();
            fields.sort_by_key(|(key, _)| FIELD_ORDER.iter().position(|known| known == key).unwrap_or(usize::MAX));
            entry.extend(fields);
        }
    }
}

/// Whether the rewrite keeps this field of an entry.
pub fn survives(field: &str, value: &Value) -> bool {
    match field {
        "type" | "cwd" | "required" | "startup_timeout_sec" | "tool_timeout_sec" => false,
        "enabled" => value != true,
        "framing" => value != "auto",
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::subsequence;
    use serde_json::json;

    use super::*;
    use crate::muse::testing::{object, value};

    /// An entry, and the part of it that must come back.
    fn entry() -> impl Strategy<Value = (Json, Json)> {
        let kept = "mode|transport|command|args|env|url|headers|enabled_tools|disabled_tools|other";
        let lost = "type|cwd|required|startup_timeout_sec|tool_timeout_sec";
        let fields = |names: &'static str| prop::collection::vec((names, value()), 0..5);
        let switches =
            vec![("enabled", json!(true), json!(false)), ("framing", json!("auto"), json!("content_length"))];
        (fields(kept), fields(lost), subsequence(switches, 0..=2), any::<[bool; 2]>()).prop_map(
            |(mut kept, mut lost, switches, at_default)| {
                for ((field, default, other), at_default) in switches.into_iter().zip(at_default) {
                    if at_default { lost.push((field.into(), default)) } else { kept.push((field.into(), other)) }
                }
                (lost.into_iter().chain(kept.clone()).collect(), kept.into_iter().collect())
            },
        )
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn exactly_the_documented_fields_are_lost_and_only_once(
            others in object(),
            key in "mcpServers|mcp_servers",
            entries in prop::collection::vec(("[a-z]{1,3}", entry()), 0..3),
        ) {
            let (before, after): (Json, Json) = entries
                .into_iter()
                .map(|(name, (before, after))| ((name.clone(), before.into()), (name, after.into())))
                .unzip();
            let (mut root, mut expected) = (others.clone(), others);
            root.insert(key.clone(), before.into());
            expected.insert(key, after.into());

            rewrite(&mut root);
            prop_assert_eq!(&root, &expected);
            let once = serde_json::to_string(&root).unwrap();
            rewrite(&mut root);
            prop_assert_eq!(serde_json::to_string(&root).unwrap(), once);
        }
    }
}
