//! Whether the text of a tool's result tells the model that the call failed.

use std::sync::LazyLock;

use regex_lite::Regex;

/// A host may pass a whole result on as JSON, or as its language prints it.
static ALL_IS_WELL: LazyLock<Regex> = LazyLock::new(|| regex(r#"(?i)errors?[\\"']*\s*[:=]\s*(false|none|null|\[\])"#));

static TROUBLE: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?ix) error | fail | exception | unsuccessful | \b(success|ok)\W{1,6}false
        | timed?.?out | deadline | closed | disconnect | \blost\b | exited | terminated | abort | cancel | broken
        | refused | rejected | denied | expired | invalid | unexpected | unsupported | unavailable | unable
        | can(not|'t) | could(\ not|n't) | not\ (connected|found|available|respond) | no\ (response|reply|answer)",
    )
});

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

pub fn tells_of_failure(text: &str) -> bool {
    TROUBLE.is_match(&ALL_IS_WELL.replace_all(text, ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_told_in_words_or_by_a_member() {
        for text in [
            "error: MCP tool \"docs.slow\" timed out after 4s",
            "Connection closed",
            "content=['seat 14A'] isError=True",
            r#"{"error":null,"isError":true}"#,
            r#"{"success":false}"#,
        ] {
            assert!(tells_of_failure(text), "{text}");
        }
    }

    #[test]
    fn silence_and_a_member_that_says_all_is_well_are_no_failure() {
        for text in ["", "(no output)", "content=[] isError=False", r#"{"text":"seat 14A","error":null,"errors": []}"#]
        {
            assert!(!tells_of_failure(text), "{text}");
        }
    }
}
