//! The mark in a tool's description by which the model finds it, whatever the host renamed it to.

use url::form_urlencoded;

const OPENING: &str = "[hostcheck ";

pub fn write(mock: &str, tool: &str) -> String {
    format!("{OPENING}{}]", form_urlencoded::Serializer::new(String::new()).append_pair(mock, tool).finish())
}

/// The mock and tool that a description names.
pub fn read(description: &str) -> Option<(String, String)> {
    let (marker, _) = description.split_once(OPENING)?.1.split_once(']')?;
    form_urlencoded::parse(marker.as_bytes()).into_owned().next()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::util::seeded())]

        #[test]
        fn any_names_survive(mock in ".+", tool in ".*") {
            let description = format!("From a server: {} Does things [really].", super::write(&mock, &tool));
            prop_assert_eq!(super::read(&description), Some((mock, tool)));
        }
    }
}
