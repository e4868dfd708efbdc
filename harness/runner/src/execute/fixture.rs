//! Everything around the host in one case: its sandbox and files, its ports, the mocks, the model and the browser.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::sync::OnceLock;
use std::{fs, io};

use hostcheck_mocks::{Authority, Browser, Journal, Mock, Model};
use indexmap::IndexMap;

use super::files::SandboxWriter;
use super::host::Host;
use super::port::Port;
use super::scratch::Scratch;
use super::supervisor::Supervisor;
use super::worker::Worker;
use super::workspace::Workspace;
use crate::error::{Doing, Result};
use crate::evidence::{Stop, UnmetTrigger};
use crate::parse::layout::Layout;
use crate::parse::placeholder::{AUTHORITY, CLIENT_CERTIFICATE, CLIENT_KEY, Meaning, Placeholder};
use crate::parse::scenario::{Case, Content, FileEntry};
use crate::plan::{self, Action, Bindings, NoPlan, Plan, PlannedStep, PortUse, StepPrompt};
use crate::results::GivenFile;

const FOLDERS: [&str; 5] = ["home", "project", "tmp", "bin", "mocks"];
/// Tells the reference engine that the folder is a sandbox, although the account's home is in it.
const MARKER: &str = ".hostcheck";
/// Stands in for the macOS command for the keychain. Its code means that the item was not found.
const KEYCHAIN_STAND_IN: &str = "#!/bin/sh\nexit 44\n";

pub struct Fixture {
    pub bindings: Bindings,
    pub plan: Plan,
    pub journal: Journal,
    pub model: Model,
    pub browser: Browser,
    /// The adapter gives the host a scenario's prompt, and not one of its own.
    passes_prompts: bool,
    mocks: IndexMap<String, Mock>,
    ports: Vec<(PortUse, Port)>,
    /// Last, so that it is removed after the mocks have closed.
    sandbox: Scratch,
}

/// One for the whole run, since making its keys costs more than a case.
fn authority() -> Result<&'static Authority> {
    static AUTHORITY: OnceLock<Result<Authority>> = OnceLock::new();
    AUTHORITY.get_or_init(|| Authority::new().doing("make a certificate authority")).as_ref().map_err(Clone::clone)
}

impl Fixture {
    /// Also returns the files that the host is given.
    pub fn set_up(
        case: &Case,
        host: &Host,
        workspace: &Workspace,
        worker: &mut Worker,
    ) -> Result<(Self, Vec<GivenFile>), Stop> {
        worker.isolate(workspace)?;
        let sandbox = workspace.new_sandbox()?;
        let mut ports = Vec::new();
        for purpose in plan::ports_needed(case, &host.profile) {
            let port = Port::bind(&purpose).doing("bind a port")?;
            ports.push((purpose, port));
        }
        let bindings = Bindings {
            sandbox: Layout::new(sandbox.path()),
            ports: ports.iter().map(|(purpose, port)| (purpose.clone(), port.number)).collect(),
            https: plan::https_mocks(case, &host.profile),
            program: host.program.clone(),
            hostcheck: host.hostcheck.clone(),
            adapter_folder: host.adapter_folder.clone(),
            cache: workspace.inner_folder().join(format!("cache-{}", host.profile.name.replace(' ', "_"))),
            passed_env: host.passed_env.clone(),
        };
        worker.set_home(&bindings.sandbox.below("home"))?;
        let plan = plan::plan(case, &host.profile, &bindings).map_err(|no_plan| match no_plan {
            NoPlan::Skip(reasons) => Stop::Skipped(plan::in_words(&reasons)),
            NoPlan::Error(cause) => Stop::Error(cause),
        })?;

        let authority = plan.needs_authority.then(authority).transpose()?;
        let journal = Journal::new();
        let mock =
            |(name, script): (&String, _)| (name.clone(), Mock::new(name, Clone::clone(script), journal.clone()));
        let mocks = plan.scripts.iter().map(mock).collect();
        let model = Model::with_access(journal.clone(), host.profile.adapter.tools.access());
        let browser = Browser::new(journal.clone(), authority);
        let passes_prompts = host.profile.placeholders.iter().any(|name| name == "prompt");
        let mut fixture = Self { bindings, plan, journal, model, browser, passes_prompts, mocks, ports, sandbox };
        fixture.lay_out(host).doing("set up the sandbox")?;
        fixture.serve(authority).doing("start the mocks")?;
        let mut given = Vec::new();
        for file in &fixture.plan.files {
            given.extend(fixture.write(file).doing(format_args!("write {}", file.path))?);
        }
        Ok((fixture, given))
    }

    fn writer(&self) -> SandboxWriter<'_> {
        SandboxWriter { layout: &self.bindings.sandbox, hostcheck: &self.bindings.hostcheck }
    }

    /// The sandbox's folders, and the commands on the host's `PATH`.
    fn lay_out(&self, host: &Host) -> io::Result<()> {
        let (layout, writer) = (&self.bindings.sandbox, self.writer());
        FOLDERS.iter().try_for_each(|folder| writer.folder(&layout.root().join(folder)))?;
        fs::write(layout.below(MARKER), "")?;
        let is_cache = |name: &String| Placeholder::named(name).is_some_and(|it| it.meaning == Meaning::Cache);
        if host.profile.placeholders.iter().any(is_cache) {
            fs::create_dir_all(&self.bindings.cache)?;
        }
        // On macOS the real `open` and `security` would reach the user's browser and keychain.
        symlink(layout.browser(), layout.below("bin/open"))?;
        let keychain = FileEntry::new(layout.below("bin/security"), Content::Text(KEYCHAIN_STAND_IN.to_owned()));
        writer.write(&FileEntry { mode: Some(0o755), ..keychain })?;
        for (name, program) in &host.programs {
            let target = Content::Symlink(program.to_string_lossy().into_owned());
            writer.write(&FileEntry::new(layout.below(&format!("bin/{name}")), target))?;
        }
        Ok(())
    }

    fn serve(&mut self, authority: Option<&Authority>) -> io::Result<()> {
        let (layout, hostcheck) = (&self.bindings.sandbox, &self.bindings.hostcheck);
        symlink(hostcheck, layout.browser())?;
        self.browser.serve_relay(layout.browser().as_ref())?;
        for (name, mock) in &self.mocks {
            symlink(hostcheck, layout.mock(name))?;
            mock.serve_relay(layout.mock(name).as_ref())?;
        }
        for (purpose, port) in &mut self.ports {
            match (&*purpose, port.listener.take()) {
                (PortUse::Mock(name) | PortUse::MockOverTls(name), Some(listener)) => {
                    self.mocks[name].serve_http(listener, authority.filter(|_| self.bindings.serves_tls(purpose)))
                }
                (PortUse::Model, Some(listener)) => self.model.serve(listener),
                _ => {}
            }
        }
        if let Some(authority) = authority {
            fs::write(layout.below(AUTHORITY), authority.certificate_pem())?;
            fs::write(layout.below(CLIENT_CERTIFICATE), authority.client_certificate_pem())?;
            fs::write(layout.below(CLIENT_KEY), authority.client_key_pem())?;
        }
        Ok(())
    }

    /// Returns the file as a report shows it, if it has content to show.
    pub fn write(&self, file: &FileEntry) -> io::Result<Option<GivenFile>> {
        self.writer().write(file)?;
        let path = self.bindings.sandbox.absolute(&file.path);
        let text = match &file.content {
            Content::Mock(name) => return self.mocks[name].serve_relay(&path).map(|()| None),
            Content::Text(text) => text.clone(),
            Content::Bytes(bytes) => String::from_utf8_lossy(bytes).into_owned(),
            Content::Symlink(target) => format!("(a link to {target})"),
            Content::Folder | Content::Repository | Content::WorktreeOf(_) | Content::Removed => return Ok(None),
        };
        Ok(Some(GivenFile { path: path.display().to_string(), text }))
    }

    /// Tells the model which prompt a step gives the host, so that it can tell the turn from side requests.
    pub fn tell_model_of(&self, step: &PlannedStep) {
        match &step.prompt {
            StepPrompt::Known(prompt) if self.passes_prompts => self.model.expect_prompt(Some(prompt)),
            StepPrompt::Known(_) | StepPrompt::Unknown => self.model.expect_prompt(None),
            StepPrompt::Possible => self.model.expect_input(),
            StepPrompt::Unchanged => {}
        }
    }

    /// Returns once all that has been delivered to a mock, the model or the browser is in the journal.
    pub async fn settle(&self) {
        for mock in self.mocks.values() {
            mock.settle().await;
        }
        self.model.settle().await;
        self.browser.settle().await;
    }

    pub fn unmet_triggers(&self) -> Vec<UnmetTrigger> {
        let mut unmet = Vec::new();
        for (name, mock) in &self.mocks {
            unmet.extend(mock.unmet_triggers().into_iter().map(|on| UnmetTrigger { mock: name.clone(), on }));
        }
        unmet
    }

    /// Tells the supervisor of this case. It gives the hosts their own view of `/etc` if the case has files for it,
    /// or if the machine has some that this host would read.
    pub async fn brief(&self, supervisor: &mut Supervisor, host: &Host, workspace: &Workspace) -> Result<(), Stop> {
        let to_remove = (!self.sandbox.keep).then(|| workspace.outer_path(self.sandbox.path()));
        supervisor.begin(self.sandbox.path(), to_remove).await.doing("reach the process that runs the host")?;

        let (layout, etc) = (&self.bindings.sandbox, self.bindings.sandbox.etc());
        let hidden = host.profile.adapter.hide.iter().map(Path::new).filter(|path| path.exists());
        let mut folders: Vec<_> = hidden.filter_map(|path| Some(etc.join(path.file_name()?))).collect();
        // A folder that a later step writes into must be there by the time that `/etc` is put together.
        for step in &self.plan.steps {
            if let Action::Write(files) = &step.action {
                let parents = files.iter().map(|file| layout.absolute(&file.path).with_file_name(""));
                folders.extend(parents.filter(|parent| parent.starts_with(&etc)));
            }
        }
        folders.iter().try_for_each(|folder| self.writer().folder(folder)).doing("set up the sandbox")?;
        if !etc.exists() {
            return Ok(());
        }
        let refused = |cause| Stop::Skipped(format!("needs a private /etc, which the system refuses: {cause}"));
        supervisor.mount_private_etc(etc).await.map_err(refused)
    }
}
