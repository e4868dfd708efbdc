//! The small parts of Markdown that its reports share.

use crate::results::HostInfo;
use crate::text::{abridged, printable};

pub fn row(first: &str, cells: Vec<String>) -> String {
    format!("| {first} | {} |\n", cells.join(" | "))
}

pub fn named(host: &HostInfo, separator: &str) -> String {
    format!("{}{separator}{}", text(&host.name), text(&host.version))
}

/// Foreign text on one line. A character reference is markup in neither Markdown nor HTML.
pub fn text(foreign: &str) -> String {
    let mut out = String::new();
    for character in printable(&abridged(foreign, 400)).chars() {
        match character {
            '\n' => out.push(' '),
            '\\' | '`' | '*' | '_' | '~' | '[' | ']' | '<' | '>' | '&' | '|' | '$' => {
                out += &format!("&#{};", u32::from(character));
            }
            _ => out.push(character),
        }
    }
    // A bare address would become a link.
    out.replace("://", "&#58;//").replace("www.", "www&#46;")
}
