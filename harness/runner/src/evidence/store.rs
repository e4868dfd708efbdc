//! A folder of kept evidence. `docs/evidence.md` describes its format.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::record::Evidence;
use crate::disk;
use crate::error::{Doing, Error, Result};
use crate::results::Note;

/// The version of the evidence format that this build writes and reads.
const FORMAT: u32 = 1;
const MANIFEST: &str = "evidence.json";
const CASES: &str = "cases";
const BLOBS: &str = "blobs";
const MAX_RECORD_BYTES: u64 = 1024 * disk::MIB;

/// What holds for the whole run. `Options` are those that the run was given.
#[derive(Serialize, Deserialize)]
pub struct Manifest<Options> {
    /// The folder that the run was started in.
    pub cwd: PathBuf,
    pub options: Options,
    pub hosts: Vec<RecordedHost>,
    pub not_isolated: Option<String>,
    /// What the run found out about its hosts that a reader of the results should know.
    pub notes: Vec<Note>,
    /// Every case has its record. False while the run lasts, and if it was stopped.
    pub complete: bool,
    pub interrupted: bool,
}

#[derive(Serialize, Deserialize)]
pub struct RecordedHost {
    pub name: String,
    /// The argument of `--host` that named it.
    pub given_as: String,
    pub is_bundled: bool,
    pub version: Option<String>,
    pub os: String,
    /// With all that it extends merged in.
    pub adapter: Value,
}

/// One execution of one case.
#[derive(Serialize, Deserialize)]
pub struct CaseRecord {
    /// Of the scenario as it was executed.
    pub fingerprint: String,
    pub duration_ms: u64,
    /// A check read a secret, so the masked evidence would get another verdict than the case did.
    pub masked_what_checks_read: bool,
    pub evidence: Evidence,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    hostcheck_evidence: u32,
    #[serde(flatten)]
    rest: T,
}

pub struct Store {
    folder: PathBuf,
}

impl Store {
    /// Earlier evidence in the folder is replaced. A folder that holds anything else is refused.
    pub fn create(folder: &Path) -> Result<Self> {
        let earlier = Self { folder: folder.to_owned() };
        if folder.exists() && earlier.format().is_err() {
            let mut entries = fs::read_dir(folder).map_err(|cause| Error::input_at(folder, cause))?;
            if entries.next().is_some() {
                return Err(Error::input_at(folder, "this folder holds other files; name a new or empty one"));
            }
        }
        let prepare = || {
            for part in [CASES, BLOBS].map(|name| folder.join(name)) {
                if part.exists() {
                    fs::remove_dir_all(&part)?;
                }
                fs::create_dir_all(&part)?;
            }
            folder.canonicalize()
        };
        Ok(Self { folder: prepare().doing(format_args!("prepare {}", folder.display()))? })
    }

    pub fn open(folder: &Path) -> Result<Self> {
        let store = Self { folder: folder.to_owned() };
        if !folder.join(MANIFEST).exists() {
            return Err(Error::input_at(folder, "there is no evidence here; `hostcheck run --evidence DIR` keeps it"));
        }
        match store.format()? {
            FORMAT => Ok(store),
            other => Err(Error::input_at(
                &folder.join(MANIFEST),
                format!("the evidence has format {other}, and this hostcheck reads format {FORMAT}"),
            )),
        }
    }

    /// What a store in this folder writes or replaces.
    pub fn paths_in(folder: &Path) -> [PathBuf; 3] {
        [MANIFEST, CASES, BLOBS].map(|name| folder.join(name))
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn blobs(&self) -> PathBuf {
        self.folder.join(BLOBS)
    }

    fn format(&self) -> Result<u32> {
        let manifest: Versioned<serde_json::Map<String, Value>> = read_json(&self.folder.join(MANIFEST))?;
        Ok(manifest.hostcheck_evidence)
    }

    pub fn read_manifest<Options: DeserializeOwned>(&self) -> Result<Manifest<Options>> {
        read_json(&self.folder.join(MANIFEST))
    }

    pub fn write_manifest<Options: Serialize>(&self, manifest: &Manifest<Options>) -> Result<()> {
        let versioned = Versioned { hostcheck_evidence: FORMAT, rest: manifest };
        disk::write_atomically(&self.folder.join(MANIFEST), |out| {
            writeln!(out, "{:#}", serde_json::to_value(versioned)?)
        })
    }

    /// `repetition` counts from 1.
    fn case_path(&self, host: &str, case: &str, repetition: usize) -> PathBuf {
        self.folder.join(format!("{CASES}/{host}/{case}.{repetition}.json"))
    }

    pub fn write_case(&self, host: &str, case: &str, repetition: usize, record: &CaseRecord) -> Result<()> {
        let path = self.case_path(host, case, repetition);
        write_whole(&path, |out| Ok(serde_json::to_writer(out, record)?))
            .doing(format_args!("write {}", path.display()))
    }

    pub fn has_case(&self, host: &str, case: &str, repetition: usize) -> bool {
        self.case_path(host, case, repetition).exists()
    }

    pub fn read_case(&self, host: &str, case: &str, repetition: usize) -> Result<Option<CaseRecord>> {
        let path = self.case_path(host, case, repetition);
        if !path.exists() {
            return Ok(None);
        }
        let mut record: CaseRecord = read_json(&path)?;
        if !record.evidence.is_consistent() {
            return Err(Error::input_at(&path, "its steps do not fit its events and processes"));
        }
        let moments = record.evidence.steps.iter_mut().flat_map(|it| [&mut it.files_before, &mut it.files_after]);
        moments.filter_map(|files| files.tree.as_mut()).for_each(|tree| tree.blobs = self.blobs());
        Ok(Some(record))
    }

    /// The ids of the cases that have a record for this host.
    pub fn case_ids(&self, host: &str) -> Result<Vec<String>> {
        let folder = self.folder.join(CASES).join(host);
        let files = if folder.exists() { disk::files_below(&folder) } else { Ok(Vec::new()) };
        let id = |file: PathBuf| Some(file.strip_prefix(&folder).ok()?.to_str()?.strip_suffix(".1.json")?.to_owned());
        Ok(files.map_err(|cause| Error::input_at(&folder, cause))?.into_iter().filter_map(id).collect())
    }

    /// Keeps a file's content once, however many cases have it, and returns its name.
    pub fn write_blob(&self, content: &[u8]) -> io::Result<String> {
        let name = hex::encode(Sha256::digest(content));
        let path = self.blobs().join(&name);
        if !path.exists() {
            write_whole(&path, |out| out.write_all(content))?;
        }
        Ok(name)
    }
}

/// Whole or not at all. Unlike a report it is not flushed to the disk, which would hold up every case.
fn write_whole(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let draft = disk::draft_beside(path)?;
    disk::write_buffered(draft.as_file(), write)?;
    Ok(draft.persist(path).map(drop)?)
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let text = disk::read_text(path, MAX_RECORD_BYTES)?;
    serde_json::from_str(&text).map_err(|cause| Error::input_at(path, format_args!("not valid evidence: {cause}")))
}
