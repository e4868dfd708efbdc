//! Everything around the host: its sandbox, the mocks, the model and the warden.

use std::path::Path;
use std::rc::Rc;
use std::sync::OnceLock;
use std::{fs, io};

use hostcheck_mocks::{Authority, Browser, Journal, Mock, Model};
use indexmap::IndexMap;

use crate::adapter::Plan;
use crate::error::Doing;
use crate::halt::Halt;
use crate::host::Host;
use crate::results::GivenFile;
use crate::sandbox::{IdleWarden, Layout, Scratch, Warden};
use crate::scenario::{Case, Content, FileEntry, Intent, Placeholders, PortUse, Scenario};

pub struct Stage<'a> {
    pub case: &'a Case,
    pub host: &'a Host,
    pub scenario: Rc<Scenario>,
    pub plan: Rc<Plan>,
    pub placeholders: Placeholders<'a>,
    pub journal: Journal,
    pub mocks: IndexMap<String, Mock>,
    pub model: Model,
    pub browser: Browser,
    pub given: Vec<GivenFile>,
    /// Last, so that it is removed after the mocks have closed.
    pub scratch: Scratch,
}

/// One for the whole run, since making its keys costs more than a scenario.
fn authority() -> Result<&'static Authority, Halt> {
    static AUTHORITY: OnceLock<crate::error::Result<Authority>> = OnceLock::new();
    let made = AUTHORITY.get_or_init(|| Authority::new().doing("make a certificate authority"));
    made.as_ref().map_err(|error| error.clone().into())
}

impl<'a> Stage<'a> {
    pub fn prepare(case: &'a Case, host: &'a Host) -> Result<Self, Halt> {
        let scratch = Scratch::create()?;
        let mut placeholders = Placeholders::new(Layout::new(scratch.path()), &host.adapter);
        let scenario = case.scenario(&mut placeholders)?;
        let plan = Plan::new(host, &scenario, case.dialect.is_none(), &mut placeholders)?;
        let authority = (placeholders.wants_ca || placeholders.uses_tls()).then(authority).transpose()?;
        let journal = Journal::new();
        let mock =
            |(name, script): (&String, _)| (name.clone(), Mock::new(name, Clone::clone(script), journal.clone()));
        let mut stage = Self {
            mocks: scenario.mock.iter().map(mock).collect(),
            model: Model::new(journal.clone()),
            browser: Browser::new(journal.clone(), authority),
            scenario: scenario.into(),
            plan: plan.into(),
            given: Vec::new(),
            case,
            host,
            placeholders,
            journal,
            scratch,
        };
        stage.furnish(authority).doing("set up the sandbox")?;
        for file in &Rc::clone(&stage.plan).files {
            stage.write(file).doing(format_args!("write {}", file.path))?;
        }
        Ok(stage)
    }

    pub fn layout(&self) -> &Layout {
        self.placeholders.layout()
    }

    fn furnish(&mut self, authority: Option<&Authority>) -> io::Result<()> {
        let layout = self.layout().clone();
        Layout::FOLDERS.iter().try_for_each(|folder| fs::create_dir(layout.below(folder)))?;
        let link = |target: &Path, path: &str| std::os::unix::fs::symlink(target, path);
        for (name, program) in &self.host.programs {
            link(program, &layout.below(&format!("bin/{}", name.rsplit('/').next().unwrap_or(name))))?;
        }
        link(&self.host.hostcheck, &layout.browser())?;
        self.browser.serve_relay(layout.browser().as_ref())?;
        for (name, mock) in &self.mocks {
            link(&self.host.hostcheck, &layout.mock(name))?;
            mock.serve_relay(layout.mock(name).as_ref())?;
        }
        for (purpose, port) in &mut self.placeholders.ports {
            match (purpose, port.listener.take()) {
                (PortUse::Mock(name), Some(listener)) => self.mocks[name].serve_http(listener, None),
                (PortUse::MockOverTls(name), Some(listener)) => self.mocks[name].serve_http(listener, authority),
                (PortUse::Model, Some(listener)) => self.model.serve(listener),
                _ => {}
            }
        }
        authority.map_or(Ok(()), |authority| fs::write(layout.ca(), authority.certificate_pem()))
    }

    pub fn write(&mut self, file: &FileEntry) -> io::Result<()> {
        self.layout().write(file, &self.host.hostcheck)?;
        let path = self.layout().absolute(&file.path);
        let text = match &file.content {
            Content::Mock(name) => return self.mocks[name].serve_relay(&path),
            Content::Bytes(bytes) => String::from_utf8_lossy(bytes).into_owned(),
            Content::Symlink(target) => format!("(a link to {target})"),
            _ => return Ok(()),
        };
        self.given.push(GivenFile { path: path.display().to_string(), text });
        Ok(())
    }

    /// Reads the scenario again, after a step has captured text that later strings use.
    pub fn reread(&mut self) -> Result<(), Halt> {
        self.scenario = self.case.scenario(&mut self.placeholders)?.into();
        self.plan = Plan::new(self.host, &self.scenario, self.case.dialect.is_none(), &mut self.placeholders)?.into();
        Ok(())
    }

    pub fn engage_warden(&self, idle: Option<IdleWarden>) -> Result<Warden, Halt> {
        Ok(Warden::engage(idle, &self.host.hostcheck).doing("start the process that runs the host")?)
    }

    /// Gives the host its own view of `/etc` if the scenario has files for it, or the machine has some that it reads.
    pub async fn cover_etc(&self, warden: &mut Warden) -> Result<(), Halt> {
        let etc = self.layout().etc();
        let hidden = self.host.adapter.hide.iter().map(Path::new).filter(|path| path.exists());
        let mut folders: Vec<_> = hidden.filter_map(|path| Some(etc.join(path.file_name()?))).collect();
        for step in &self.scenario.step {
            if let Ok(Intent::Write(files)) = step.intent() {
                let parents = files.iter().map(|file| self.layout().absolute(&file.path).with_file_name(""));
                folders.extend(parents.filter(|parent| parent.starts_with(&etc)));
            }
        }
        folders.iter().try_for_each(fs::create_dir_all).doing("set up the sandbox")?;
        if !etc.exists() {
            return Ok(());
        }
        let refused = |cause| Halt::Skip(format!("needs a private /etc, which the system refuses: {cause}"));
        warden.mount_private_etc(etc).await.map_err(refused)
    }
}
