//! All scenarios and rules of a run.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::OnceLock;

use indexmap::{IndexMap, IndexSet};

use super::file_tree::{Bundle, FileTree};
use super::filter::{Filter, admits};
use super::probes::Probes;
use super::standards;
use crate::error::{Error, Result, suggestion};
use crate::judge::holds_on_silence;
use crate::parse::key_path::KeyPath;
use crate::parse::rulebook::Rulebook;
use crate::parse::scenario::{self, Case, Context};
use crate::parse::source::Source;

/// The place of the bundled scenarios among the trees.
const BUNDLED: usize = 0;
/// How the id of a probe's file ends.
pub const PROBE_SUFFIX: &str = ".probe";

pub struct Corpus {
    pub rulebook: Rulebook,
    /// The bundled scenarios, then each of the user's folders.
    trees: Vec<FileTree>,
    /// Each scenario file's id and its tree.
    scenarios: BTreeMap<String, usize>,
    /// Likewise for the probes.
    probe_files: BTreeMap<String, usize>,
    probes: OnceLock<Result<Probes>>,
    shared_steps: IndexMap<String, Source>,
}

impl Corpus {
    /// Reads the rules and lists the scenarios. Those are read only when they are asked for.
    pub fn open(bundle: &Bundle, own: &[PathBuf]) -> Result<Self> {
        let mut real_paths = IndexSet::new();
        let own = own.iter().filter(|folder| real_paths.insert(folder.canonicalize().unwrap_or(folder.to_path_buf())));
        let trees: Vec<_> = [bundle.scenarios.clone()].into_iter().chain(own.cloned().map(FileTree::Folder)).collect();
        let (mut rulebook, mut scenarios, mut shared_steps) = (Rulebook::default(), BTreeMap::new(), IndexMap::new());
        let mut probe_files = BTreeMap::new();
        for (id, places) in index(&trees)? {
            let read = |place: usize| trees[place].read(&format!("{id}.toml"));
            if id.rsplit('/').next() == Some("rules") {
                for place in places {
                    read(place)?.iter().try_for_each(|source| add_rules(&mut rulebook, source))?;
                }
            } else if let [first, second, ..] = places[..] {
                let [first, second] = [first, second].map(|place| trees[place].name(&format!("{id}.toml")));
                return Err(Error::Input(format!("{first} and {second} have the same id, `{id}`; rename one of them")));
            } else if let Some(name) = id.strip_suffix(".steps") {
                shared_steps.extend(read(places[0])?.map(|source| (name.to_owned(), source)));
            } else if id.ends_with(PROBE_SUFFIX) {
                probe_files.insert(id, places[0]);
            } else {
                scenarios.insert(id, places[0]);
            }
        }
        Ok(Self { rulebook, trees, scenarios, probe_files, probes: OnceLock::new(), shared_steps })
    }

    /// They are read when they are first asked for, since many runs need none.
    pub fn probes(&self) -> Result<&Probes> {
        let read = || Probes::new(self.load_all(&self.probe_files, &[])?);
        self.probes.get_or_init(read).as_ref().map_err(Clone::clone)
    }

    /// The cases that the filters admit. Fails with every invalid file among them, or on a filter that matches nothing.
    pub fn select(&self, filters: &[Filter]) -> Result<Vec<Case>> {
        let cases = self.matching(filters)?;
        match filters.iter().find(|filter| !cases.iter().any(|case| filter.matches(&case.id))) {
            None => Ok(cases),
            Some(Filter { text, .. }) => {
                let folders = self.scenarios.keys().flat_map(|id| id.match_indices('/').map(|(at, _)| &id[..=at]));
                let known = self.scenarios.keys().map(String::as_str).chain(folders);
                Err(Error::Input(format!("no scenario matches `{text}`{}", suggestion(text, known))))
            }
        }
    }

    pub fn matching(&self, filters: &[Filter]) -> Result<Vec<Case>> {
        self.load_all(&self.scenarios, filters)
    }

    fn load_all(&self, files: &BTreeMap<String, usize>, filters: &[Filter]) -> Result<Vec<Case>> {
        let (mut cases, mut errors) = (Vec::new(), IndexSet::new());
        for (id, place) in files {
            if !filters.is_empty() && !filters.iter().any(|filter| filter.may_match_in(id)) {
                continue;
            }
            match self.load(id, *place) {
                Ok(loaded) => cases.extend(loaded.into_iter().filter(|case| admits(filters, &case.id))),
                Err(error) => drop(errors.insert(error.to_string())),
            }
        }
        if errors.is_empty() { Ok(cases) } else { Err(Error::Input(Vec::from_iter(errors).join("\n\n"))) }
    }

    fn load(&self, id: &str, place: usize) -> Result<Vec<Case>> {
        let Some(source) = self.trees[place].read(&format!("{id}.toml"))? else { return Ok(Vec::new()) };
        let (is_probe, is_bundled) = (id.ends_with(PROBE_SUFFIX), place == BUNDLED);
        let context = Context { rulebook: &self.rulebook, shared_steps: &self.shared_steps, is_bundled };
        scenario::load(id, source, &context, |case| standards::check(case, is_probe, is_bundled, &self.rulebook))
    }
}

fn add_rules(rulebook: &mut Rulebook, source: &Source) -> Result<()> {
    let earlier = rulebook.invariants.len();
    rulebook.add(source)?;
    match rulebook.invariants[earlier..].iter().find(|invariant| !holds_on_silence(&invariant.checks)) {
        Some(invariant) => {
            let cause =
                "`always` must hold in a case in which nothing happens; give its events a `count` that admits 0";
            Err(source.error_at(&KeyPath::of("rule").key(&invariant.rule.id).key("always"), cause))
        }
        None => Ok(()),
    }
}

/// The trees that hold each TOML file, by its path without the extension. A user's file replaces a bundled one.
fn index(trees: &[FileTree]) -> Result<BTreeMap<String, Vec<usize>>> {
    let mut files = BTreeMap::<String, Vec<usize>>::new();
    for (place, tree) in trees.iter().enumerate() {
        let listed = tree.list("")?;
        for file in &listed {
            let refuse = |cause: &str| Err(Error::Input(format!("{}: {cause}", tree.name(file))));
            let Some(id) = file.strip_suffix(".toml") else {
                if [".toml", ".toml.txt"].iter().any(|end| file.to_lowercase().ends_with(end)) {
                    return refuse("a scenario's name ends in .toml, in lower case");
                }
                continue;
            };
            if id.contains(['@', '*', '?']) {
                return refuse("a scenario's name holds no @, * or ?");
            }
            let places = files.entry(id.to_owned()).or_default();
            // The rules at the top of each folder are that folder's own.
            places.retain(|earlier| *earlier != BUNDLED || id == "rules");
            places.push(place);
        }
        if !listed.iter().any(|file| file.ends_with(".toml")) {
            return Err(Error::Input(format!("{} holds no .toml files", tree.name(""))));
        }
    }
    Ok(files)
}
