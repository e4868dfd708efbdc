//! What a case must satisfy beyond its shape. The names that it refers to are checked in `names`.

use super::case::Case;
use super::file::{Content, FileEntry};
use super::step::{HostCommand, Intent, Observation, Step, start_of_addressed};
use crate::error::suggestion;
use crate::parse::check::Checks;
use crate::parse::config_kind::{Scope, Transport};
use crate::parse::key_path::{KeyPath, Mistake, require};
use crate::parse::layout::Layout;
use crate::parse::rulebook::Rulebook;
use crate::parse::terminal::Size;

const MAX_WAIT_S: f64 = 3600.0;

/// The dialect that a scenario declares, or else that of its rules.
pub fn dialect_of(declared: Option<String>, rules: &[String], rulebook: &Rulebook) -> Result<Option<String>, Mistake> {
    let mut dialect = declared;
    for (index, id) in rules.iter().enumerate() {
        let at = KeyPath::of("rules").index(index);
        let rule = rulebook.rule(id).map_err(|cause| (at.clone(), cause))?;
        if let Some(own) = &rule.dialect {
            require(dialect.get_or_insert_with(|| own.clone()) == own, &at, "this rule is of another dialect")?;
        }
    }
    Ok(dialect)
}

pub fn check(case: &Case, rulebook: &Rulebook) -> Result<(), Mistake> {
    for (index, feature) in case.needs.iter().enumerate() {
        rulebook.feature(feature).map_err(|cause| (KeyPath::of("needs").index(index), cause))?;
    }
    for (index, name) in case.measures.iter().enumerate() {
        let cause = format!("there is no `[capability.\"{name}\"]`{}", suggestion(name, rulebook.capabilities.keys()));
        require(rulebook.is_measured(name), &KeyPath::of("measures").index(index), &cause)?;
    }
    require((0.0..=MAX_WAIT_S).contains(&case.waits_s), &KeyPath::of("waits_s"), "expected 0 to 3600 seconds")?;
    check_setup(case)?;
    let mut running = Vec::new();
    for (index, step) in case.steps.iter().enumerate() {
        check_step(step, &running)?;
        check_what_it_builds_on(case, index)?;
        running.extend(step.intent.background());
        for (at, table) in step.observation.nested_tables() {
            check_table(table, &step.origin.join(&at), case)?;
        }
    }
    for (at, table) in case.goal.iter().flat_map(Observation::nested_tables) {
        check_table(table, &KeyPath::of("control").join(&at), case)?;
    }
    Ok(())
}

fn check_setup(case: &Case) -> Result<(), Mistake> {
    let setup = &case.setup;
    for name in case.mocks.keys() {
        let plain = name.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it));
        let fits = plain && (1..=32).contains(&name.len()) && !["host", "model", "browser"].contains(&&**name);
        let cause = "a mock's name is up to 32 letters, digits, `-` and `_`, and not host, model or browser";
        require(fits, &KeyPath::of("mock").key(name), cause)?;
    }
    check_paths(&setup.cwd, &KeyPath::of("cwd"))?;
    check_files(&setup.files, &KeyPath::of("file"))?;
    for (key, server) in &setup.servers {
        let at = KeyPath::of("server").key(key);
        if server.transport == Transport::Stdio {
            require(server.url.is_none() && server.headers.is_empty(), &at, "stdio takes no `url` or `headers`")?;
        } else {
            let local = server.command.is_some() || !server.args.is_empty() || !server.env.is_empty();
            require(!local, &at, "only stdio takes `command`, `args` and `env`")?;
        }
    }
    for (scope, changes) in &setup.scopes {
        let at = KeyPath::of("scope").key(&scope.to_string());
        check_paths(&changes.path, &at.key("path"))?;
        require(!changes.link || changes.path.is_some(), &at.key("link"), "`link` needs a `path`")?;
    }
    let portable = !setup.servers.is_empty() || !setup.scopes.is_empty() || setup.trusted.is_some();
    let cause = "a dialect scenario holds literal files, not `server`, `scope` or `trusted`";
    require(!(case.dialect.is_some() && portable), &KeyPath::of("rules"), cause)
}

/// What a step needs of the case's setup, or of an earlier step.
fn check_what_it_builds_on(case: &Case, index: usize) -> Result<(), Mistake> {
    let Step { intent, origin: at, .. } = &case.steps[index];
    match intent {
        Intent::Start(HostCommand::Resume(_), _) => {
            let has_conversation = case.steps[..index].iter().any(|earlier| earlier.intent.name() == "turn");
            require(has_conversation, at, "no earlier step takes a turn")
        }
        Intent::Start(HostCommand::Remove(key), _) => {
            let is_the_users = case.setup.servers.get(key).is_none_or(|server| server.scope == Scope::User);
            require(is_the_users, &at.key("remove"), "only a server of the user scope can be removed")
        }
        Intent::Resize(_) => {
            let start = start_of_addressed(&case.steps, index).map(|start| &case.steps[start].intent);
            let cause = "the host may have no terminal; start it with `open.screen = true` or with `terminal`";
            require(start.is_some_and(asks_for_terminal), &at.key("resize"), cause)
        }
        _ => Ok(()),
    }
}

fn asks_for_terminal(start: &Intent) -> bool {
    let Intent::Start(command, options) = start else { return false };
    let is_screen = matches!(command, HostCommand::Open(opening) if opening.screen);
    options.terminal.map_or(is_screen, |terminal| terminal.size(Size::WINDOW).is_some())
}

/// `running` names the processes that earlier steps leave running.
fn check_step(step: &Step, running: &[&str]) -> Result<(), Mistake> {
    let (at, observation) = (&step.origin, &step.observation);
    if let Some(name) = &step.session {
        require(running.contains(&name.as_str()), &at.key("session"), "no earlier step leaves this one running")?;
    }
    let mut awaited = observation.until.iter().flat_map(|until| until.with_alternatives(KeyPath::default()));
    let is_of_events = awaited.all(|(_, table)| table.ms.is_none() && !table.reads_usage());
    require(is_of_events, &at.key("until"), "`until` waits for events, not for `ms`, `usage` or `growth`")?;
    match &step.intent {
        Intent::Start(_, options) => check_paths(&options.cwd, &at.key("cwd"))?,
        Intent::Request(_)
        | Intent::Input(_)
        | Intent::Settle
        | Intent::Browse(_)
        | Intent::Signal(_)
        | Intent::Close => {
            require(!running.is_empty(), at, "no earlier step leaves a process running")?;
        }
        Intent::Resize(size) => size.check().map_err(|cause| (at.key("resize"), cause))?,
        Intent::Write(files) => check_files(files, &at.key("write"))?,
        Intent::Wait => require(observation.until.is_some(), at, "`wait` needs `until`")?,
        Intent::Pause(time) => {
            require(time.as_secs_f64() <= MAX_WAIT_S, &at.key("pause_ms"), "expected at most an hour")?;
            require(observation.until.is_none(), &at.key("until"), "a pause ends by the clock, not by `until`")?;
        }
        Intent::Release(_) => {}
    }
    // Without a process there is no output, and a check that something was not printed could never fail.
    let has_process = matches!(step.intent, Intent::Start(..)) || !running.is_empty();
    let tables = observation.tables().chain(observation.given_tables());
    for (table_at, table) in tables.filter(|(_, table)| !has_process && !table.whole_run) {
        let cause = "this step addresses no process, so it has no output; add `whole_run = true` for earlier output";
        require(!table.reads_output() && !table.reads_terminal(), &at.join(&table_at), cause)?;
    }
    for (table_at, table) in observation.nested_tables().filter(|_| step.intent.name() != "inventory") {
        require(table.server_list.is_none(), &at.join(&table_at), "only an `inventory` step shows the `server_list`")?;
    }
    for (name, capture) in &observation.capture {
        let has_group = capture.expression().captures_len() > 1;
        require(has_group, &at.key("capture").key(name), "put the text to capture in parentheses")?;
    }
    check_paths(&observation.golden_files, &at.key("golden_files"))
}

fn check_table(table: &Checks, at: &KeyPath, case: &Case) -> Result<(), Mistake> {
    let is_measured = table.capability.as_ref().is_none_or(|name| case.measures.contains(name));
    require(is_measured, &at.key("capability"), "this capability is not among the probe's `measures`")?;
    let cited = table.rule.as_ref().is_none_or(|rule| case.rules.contains(rule));
    require(cited, &at.key("rule"), "this rule is not among the scenario's `rules`")?;
    for (index, alternative) in table.any.iter().enumerate() {
        require(!alternative.checks_nothing(), &at.key("any").index(index), "this alternative always holds")?;
    }
    for (name, mock) in &table.mock {
        let cause = "say what to check of this mock, such as `started = true`";
        require(!mock.checks_nothing(), &at.key("mock").key(name), cause)?;
    }
    let cause = "say what to check of the model, such as `requests = 1`";
    require(!table.model.iter().any(|model| model.checks_nothing()), &at.key("model"), cause)?;
    for (index, file) in table.file.iter().enumerate() {
        let at = at.key("file").index(index);
        require(!file.checks_nothing(), &at, "say what to check of this file, such as `exists = true`")?;
        check_paths([&file.path], &at.key("path"))?;
    }
    let cause = "empty text is found everywhere, so this checks nothing";
    require(!table.private_on_disk.iter().any(String::is_empty), &at.key("private_on_disk"), cause)?;
    require(!table.not_on_disk.iter().any(String::is_empty), &at.key("not_on_disk"), cause)
}

fn check_files(files: &[FileEntry], at: &KeyPath) -> Result<(), Mistake> {
    let layout = Layout::sample();
    for (index, file) in files.iter().enumerate() {
        let at = at.index(index);
        check_paths([&file.path], &at.key("path"))?;
        match &file.content {
            Content::WorktreeOf(repository) => check_paths([repository], &at.key("worktree_of"))?,
            Content::Symlink(target) => {
                let folder = layout.absolute(&layout.with_sample_values(&file.path)).with_file_name("");
                let target = folder.join(layout.with_sample_values(target));
                require(layout.contains(&target), &at.key("symlink"), "this link leaves the sandbox")?;
            }
            _ => {}
        }
    }
    Ok(())
}

fn check_paths<'a>(paths: impl IntoIterator<Item = &'a String>, at: &KeyPath) -> Result<(), Mistake> {
    require(paths.into_iter().all(|path| Layout::keeps_inside(path)), at, "this path leaves the sandbox")
}
