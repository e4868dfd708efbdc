//! Finding the sign-in URL in what a host has printed.

/// The last authorization request in the text, whatever its scheme. Each has a `client_id`, unlike other links.
pub fn last_in(text: &str) -> Option<&str> {
    let words = text.split(|character: char| character.is_whitespace() || "\"<>".contains(character));
    words.filter(|word| word.contains("client_id=")).filter_map(from_its_scheme).next_back()
}

/// Without the label or the quotes that may touch it. An apostrophe inside it is part of it.
fn from_its_scheme(word: &str) -> Option<&str> {
    let (address, _query) = word.split_once('?')?;
    let colon = address.find("://").or_else(|| address.find(':'))?;
    let is_of_a_scheme = |character: char| character.is_ascii_alphanumeric() || "+-".contains(character);
    let start = address[..colon].trim_end_matches(is_of_a_scheme).len();
    Some(word[start..].trim_end_matches('\''))
}

#[cfg(test)]
mod tests {
    use super::last_in;

    #[test]
    fn the_url_is_taken_whole_and_alone() {
        let query = "?client_id=a&redirect_uri=http%3A%2F%2F127.0.0.1";
        for address in ["https://a.test/authorize", "file:///authorize", "javascript:void(0)//", "http://a.test/'b'"] {
            let url = format!("{address}{query}");
            let text = format!("See https://a.test/help, and not http://old.test/{query}. Open '{url}' now");
            assert_eq!(last_in(&text), Some(url.as_str()));
        }
        assert_eq!(last_in("URL:https://a.test/?client_id=a"), Some("https://a.test/?client_id=a"));
        assert_eq!(last_in("set client_id=a, see https://a.test/help"), None);
    }
}
