//! Annotations and the job summary of GitHub Actions.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use super::case::Status;
use super::terminal::plain_details;
use super::{causes, markdown, overall};
use crate::error::{Doing, Result};
use crate::results::Results;
use crate::text::{abridged, printable};

/// GitHub drops a step's whole summary when it is larger.
pub const SUMMARY_LIMIT: usize = 1 << 20;
const MESSAGE_LIMIT: usize = 4000;

pub fn publish(results: &Results) -> Result<()> {
    match io::stdout().lock().write_all(annotations(results).as_bytes()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => {}
        printed => printed.doing("print the annotations")?,
    }
    match std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) {
        Some(path) => append_summary(results, path.as_ref()).doing(format_args!("write {}", path.display())),
        None => Ok(()),
    }
}

fn append_summary(results: &Results, path: &Path) -> io::Result<()> {
    let mut file = File::options().append(true).create(true).open(path)?;
    let room = SUMMARY_LIMIT.saturating_sub(file.metadata()?.len() as usize + 1);
    file.write_all(format!("\n{}", markdown::report(results, room)).as_bytes())
}

pub fn annotations(results: &Results) -> String {
    // GitHub shows only the first ten errors, so those of the whole run come first, and then one for each cause.
    let (mut out, title) = (String::new(), [("title", "hostcheck".to_owned())]);
    if let Some(why) = overall::missing_cases(results) {
        out += &command("error", &title, &format!("Incomplete: {why}."));
    }
    for problem in overall::problems(results) {
        out += &command("error", &[("title", format!("hostcheck on {}", problem.host))], &problem.message);
    }
    let groups = causes::unexpected(results);
    let others = groups.iter().flat_map(|group| &group.cases[1..]);
    for case in groups.iter().map(|group| &group.cases[0]).chain(others) {
        let title = format!("{} {} on {}", Status::of(case).label(), case.scenario, case.host);
        let mut properties = vec![("title", title)];
        if !case.file.is_empty() {
            properties.push(("file", case.file.clone()));
            properties.extend(case.failures.iter().find_map(|it| it.line).map(|line| ("line", line.to_string())));
        }
        out += &command("error", &properties, plain_details(case, &results.rules).trim_end());
    }
    for note in &results.notes {
        out += &command("notice", &[("title", format!("hostcheck on {}", note.host))], &note.message);
    }
    if let Some(why) = &results.not_isolated {
        out += &command("warning", &title, &format!("Hosts ran without a private network: {why}"));
    }
    out
}

fn command(name: &str, properties: &[(&str, String)], message: &str) -> String {
    let data = |text: &str| printable(text).replace('%', "%25").replace('\n', "%0A");
    let property =
        |(key, value): &(&str, String)| format!("{key}={}", data(value).replace(':', "%3A").replace(',', "%2C"));
    let properties: Vec<_> = properties.iter().map(property).collect();
    format!("::{name} {}::{}\n", properties.join(","), data(&abridged(message, MESSAGE_LIMIT)))
}
