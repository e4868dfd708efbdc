//! Goldens: insta-compatible `.snap` files under `<folder>/<host>/`, and the `.snap.new` files that await review.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::corpus::{Bundle, FileTree, Filter, admits};
use crate::disk;
use crate::error::{Doing, Error, Result};
use crate::parse::scenario::Case;
use crate::parse::source::{MAX_SOURCE_BYTES, Source};
use crate::plan::HostProfile;
use crate::results::{Problem, ProblemKind};

pub struct Goldens {
    /// Where pending goldens go, and the first place to look for accepted ones.
    folder: PathBuf,
    /// The built-in goldens, unless the user named a folder.
    fallback: Option<FileTree>,
    named_by_user: bool,
}

pub(crate) enum Comparison {
    /// Equal, or this host pins nothing.
    Agrees,
    /// With the stored golden, if there is one.
    Differs(Option<String>),
}

/// A snapshot that differs from its golden.
pub struct Pending {
    /// `<host>/<case id>`
    pub name: String,
    pub old: Option<String>,
    pub new: String,
    path: PathBuf,
    /// The whole file, as it was when `new` was taken from it.
    text: String,
}

impl Goldens {
    pub fn new(named: Option<&Path>, bundle: &Bundle) -> Self {
        let (folder, fallback) = match (named, &bundle.golden) {
            (Some(folder), _) => (folder.to_owned(), None),
            (None, FileTree::Folder(folder)) => (folder.clone(), None),
            (None, built_in) => ("golden".into(), Some(built_in.clone())),
        };
        Self { folder, fallback, named_by_user: named.is_some() }
    }

    fn trees(&self) -> impl Iterator<Item = FileTree> {
        [FileTree::Folder(self.folder.clone())].into_iter().chain(self.fallback.clone())
    }

    fn stored(&self, name: &str) -> Result<Option<String>> {
        let found = self.trees().find_map(|tree| tree.read(&format!("{name}.snap")).transpose());
        found.map(|source| body(&source?)).transpose()
    }

    fn pending_path(&self, host: &HostProfile, case: &Case) -> PathBuf {
        self.folder.join(format!("{}/{}.snap.new", host.name, case.id))
    }

    /// Leaves a pending golden when they differ.
    pub(crate) fn compare(&self, host: &HostProfile, case: &Case, snapshot: &str) -> Result<Comparison> {
        let stored = self.stored(&format!("{}/{}", host.name, case.id))?;
        let required = host.adapter.goldens_required;
        let wanted = required || self.named_by_user || self.folder.join(&host.name).is_dir();
        // This also keeps the write below from following a link to some other file.
        self.withdraw(host, case);
        if stored.as_deref() == Some(snapshot) || (stored.is_none() && !wanted) {
            return Ok(Comparison::Agrees);
        }
        // A golden is committed, so it does not say where the project lies.
        let (source, here) = (Path::new(&case.source.name), std::env::current_dir().unwrap_or_default());
        let source = source.strip_prefix(here).unwrap_or(source).to_string_lossy();
        // JSON strings are valid YAML.
        let (source, title) = (serde_json::Value::from(source), serde_json::Value::from(&*case.title));
        let text = format!("---\nsource: {source}\ndescription: {title}\n---\n{snapshot}\n");
        if text.len() as u64 > MAX_SOURCE_BYTES {
            let (size, limit) = (text.len(), MAX_SOURCE_BYTES / disk::MIB);
            return Err(Error::Harness(format!(
                "the pinned output has {size} bytes, and a golden holds at most {limit} MiB; pin less"
            )));
        }
        disk::write_atomically(&self.pending_path(host, case), |file| file.write_all(text.as_bytes()))?;
        Ok(if stored.is_none() && !required { Comparison::Agrees } else { Comparison::Differs(stored) })
    }

    /// Removes an earlier run's pending golden, so that the output of a failing case cannot be accepted.
    pub(crate) fn withdraw(&self, host: &HostProfile, case: &Case) {
        let _ = fs::remove_file(self.pending_path(host, case));
    }

    /// The goldens within the filters that belong to none of `cases`, which are all that the filters admit.
    pub(crate) fn orphans(&self, host: &HostProfile, filters: &[Filter], cases: &[Case]) -> Result<Vec<Problem>> {
        let pinned = cases.iter().filter(|case| case.has_golden() && case.applies_to(host.adapter.dialect.as_deref()));
        let pinned: HashSet<&str> = pinned.map(|case| case.id.as_str()).collect();
        let mut problems = Vec::new();
        for tree in self.trees().filter(|_| host.adapter.goldens_required) {
            for file in tree.list(&host.name)? {
                let id = file[host.name.len() + 1..].strip_suffix(".snap");
                if id.is_some_and(|id| admits(filters, id) && !pinned.contains(id)) {
                    let message = format!("no scenario pins {}; delete it", tree.name(&file));
                    problems.push(Problem {
                        host: host.name.clone(),
                        kind: ProblemKind::OrphanedGolden,
                        message,
                        unmatched_entry: None,
                    });
                }
            }
        }
        Ok(problems)
    }

    /// The filters apply to the case id, with or without the host before it.
    /// One that cannot be read is an error of its own, and does not cost the others.
    pub fn pending(&self, filters: &[Filter]) -> Result<Vec<Result<Pending>>> {
        let files = if self.folder.exists() { FileTree::Folder(self.folder.clone()).list("")? } else { Vec::new() };
        let names = files.iter().filter_map(|file| file.strip_suffix(".snap.new"));
        let chosen =
            names.filter(|name| admits(filters, name) || admits(filters, name.split_once('/').unwrap_or_default().1));
        let read = |name: &str| {
            let path = self.folder.join(format!("{name}.snap.new"));
            if !path.is_file() {
                return Err(Error::input_at(&path, "not a regular file"));
            }
            let source = Source::read(&path)?;
            Ok(Pending { name: name.to_owned(), old: self.stored(name)?, new: body(&source)?, path, text: source.text })
        };
        Ok(chosen.map(read).collect())
    }
}

impl Pending {
    pub fn accept(&self) -> Result<()> {
        disk::write_atomically(&self.path.with_extension(""), |file| file.write_all(self.text.as_bytes()))?;
        self.reject()
    }

    pub fn reject(&self) -> Result<()> {
        fs::remove_file(&self.path).doing(format_args!("remove {}", self.path.display()))
    }
}

fn body(source: &Source) -> Result<String> {
    let split = source.text.strip_prefix("---").and_then(|rest| rest.split_once("\n---\n"));
    let missing = || Error::Input(format!("{}:1: a golden begins with a header between two `---` lines", source.name));
    Ok(split.ok_or_else(missing)?.1.trim_end_matches('\n').to_owned())
}
