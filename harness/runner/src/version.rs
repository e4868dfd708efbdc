//! Comparing the versions of a host.

use std::cmp::Ordering;

/// `1.4` equals `1.4.0`, a pre-release comes before its release, and build metadata after `+` plays no part.
/// Nothing when either text is not a version.
pub fn compare(a: &str, b: &str) -> Option<Ordering> {
    fn parse(text: &str) -> Option<version_compare::Version<'_>> {
        let release = text.split_once('+').map_or(text, |(release, _build)| release);
        let release = release.strip_prefix('v').unwrap_or(release);
        version_compare::Version::from(release).filter(|_| release.starts_with(|first: char| first.is_ascii_digit()))
    }
    parse(a)?.compare(parse(b)?).ord()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_compare_by_their_numbers() {
        for (a, b) in [("1.4", "1.4.0"), ("v1.4.0", "1.4"), ("1.4.0+build.5", "1.4.0")] {
            assert_eq!(compare(a, b), Some(Ordering::Equal), "{a} {b}");
        }
        for (a, b) in [("1.9.0", "1.10"), ("1.4.0-beta.1", "1.4.0"), ("1.4.0-rc.2", "1.4.0-rc.10"), ("1.4", "1.4.1")] {
            assert_eq!((compare(a, b), compare(b, a)), (Some(Ordering::Less), Some(Ordering::Greater)), "{a} {b}");
        }
        for text in ["unknown", "", ">=1.4"] {
            assert_eq!(compare(text, "1.0"), None, "{text}");
        }
    }
}
