//! What all cases of a run share: its folder, its isolation from the machine, and its signals.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio_util::sync::CancellationToken;

use super::host::Host;
use super::scratch::Scratch;
use crate::error::{Doing, Error, Result};
use crate::os::{self, PauseWatch, PrivateRoot};

/// A socket's whole path must fit in about 100 bytes.
const MAX_BASE_BYTES: usize = 32;

pub struct Workspace {
    /// The run's folder, which holds the sandboxes.
    folder: Scratch,
    pub private_root: Option<PrivateRoot>,
    /// Why there is no private root, if there is none.
    pub no_private_root: Option<String>,
    /// Why hosts can reach the network, if they can.
    pub not_isolated: Option<String>,
    pub keeps_sandboxes: bool,
    /// Cancelled by a signal.
    pub interrupted: CancellationToken,
    /// Cancelled by a signal, or to end the run early.
    pub stopped: CancellationToken,
    pub pauses: Arc<PauseWatch>,
    sandboxes_made: AtomicUsize,
}

impl Workspace {
    /// Must come before any thread is started. `also_needed` are paths that the workers use beside the hosts' own.
    pub fn enter(hosts: &[Host], also_needed: &[PathBuf]) -> Result<Self> {
        os::check_backend_choice()?;
        let not_isolated = os::backend().enter_private_network().doing("set up the private network")?.err();
        let interrupted = os::watch_for_interrupt()?;
        let pauses = PauseWatch::start().doing("start the thread that watches for pauses")?;
        let needed: Vec<PathBuf> = hosts.iter().flat_map(Host::paths).chain(also_needed.iter().cloned()).collect();
        let folder = first_usable(|_| Ok(()))?;
        let (folder, private_root, no_private_root) = match os::backend().build_private_root(folder.path(), &needed) {
            Ok(root) => (folder, Some(root), None),
            Err(cause) => (first_usable(suits_hosts)?, None, Some(cause.to_string())),
        };
        tracing::debug!(folder = ?folder.path(), ?not_isolated, ?no_private_root, "made the run's folder");
        Ok(Self {
            folder,
            private_root,
            no_private_root,
            not_isolated,
            keeps_sandboxes: false,
            stopped: interrupted.child_token(),
            interrupted,
            pauses,
            sandboxes_made: AtomicUsize::new(0),
        })
    }

    pub fn keep_sandboxes(&mut self, keep: bool) {
        (self.keeps_sandboxes, self.folder.keep) = (keep, keep);
    }

    /// What a user should know about how far hosts are kept from the machine.
    pub fn notes(&self) -> Vec<String> {
        let network = self.not_isolated.iter().map(|why| format!("hosts can reach the network in this run: {why}"));
        let home = |why| format!("a host that asks the system for its home folder gets your real one: {why}");
        network.chain(self.no_private_root.iter().map(home)).collect()
    }

    /// The run's folder as workers and hosts see it.
    pub fn inner_folder(&self) -> &Path {
        self.private_root.as_ref().map_or(self.folder.path(), |root| &root.folder)
    }

    /// Where the user finds a folder that hosts see at this path.
    pub fn outer_path(&self, inner: &Path) -> PathBuf {
        self.folder.path().join(inner.file_name().unwrap_or_default())
    }

    pub fn new_sandbox(&self) -> Result<Scratch> {
        let number = self.sandboxes_made.fetch_add(1, Ordering::Relaxed) + 1;
        // Of one length, so that a host's line breaks do not depend on the order of the cases.
        let mut sandbox = Scratch::at(self.inner_folder().join(format!("{number:05}"))).doing("create a sandbox")?;
        sandbox.keep = self.keeps_sandboxes;
        Ok(sandbox)
    }
}

/// A new folder in the first temp folder that works and that `suits` accepts.
fn first_usable(suits: impl Fn(&Path) -> Result<(), String>) -> Result<Scratch> {
    let candidates = [std::env::temp_dir(), "/tmp".into(), "/var/tmp".into(), "/dev/shm".into()];
    let mut refusals = Vec::new();
    for base in candidates.iter().filter_map(|folder| folder.canonicalize().ok()).collect::<indexmap::IndexSet<_>>() {
        match suits(&base).and_then(|()| Scratch::in_temp_folder(&base).map_err(|cause| cause.to_string())) {
            Ok(folder) => return Ok(folder),
            Err(cause) => refusals.push(format!("\n  {}: {cause}", base.display())),
        }
    }
    Err(Error::Harness(format!("there is no place for sandboxes; set TMPDIR to another folder{}", refusals.concat())))
}

/// For a system on which hosts see the temp folder's real path, and all that is above it.
fn suits_hosts(base: &Path) -> Result<(), String> {
    // Scenarios put sandbox paths into JSON, URLs and shell commands unquoted.
    let text = base.as_os_str().as_encoded_bytes();
    if text.len() > MAX_BASE_BYTES || !text.iter().all(|byte| byte.is_ascii_alphanumeric() || b"/-_.".contains(byte)) {
        return Err(format!("its path must be at most {MAX_BASE_BYTES} letters, digits and `/-_.`"));
    }
    // What lies in `/` is above every folder, so no choice avoids it. Only what hosts are known to read there rules
    // out a run, since images keep all sorts of files in it.
    let is_read_by_hosts = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with('.') || name.ends_with(".md") && name != "README.md"
    };
    let findable = os::findable_above(base);
    match findable.iter().find(|path| path.parent() != Some(Path::new("/")) || is_read_by_hosts(path)) {
        Some(path) => Err(format!("hosts search the folders above a project, and would find {}", path.display())),
        None => Ok(()),
    }
}
