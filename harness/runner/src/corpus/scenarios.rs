//! All scenarios and rules of a run.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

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
const RULES: &str = "rules";
/// How the id of a probe's file ends.
pub const PROBE_SUFFIX: &str = ".probe";

pub struct Corpus {
    pub rulebook: Rulebook,
    /// The files that `fuzz` generates configs from, the bundled ones first.
    pub grammars: Vec<Source>,
    /// The bundled scenarios, then each of the user's folders.
    trees: Vec<FileTree>,
    /// Each scenario file's id and its tree.
    scenarios: BTreeMap<String, usize>,
    /// Read at once, since a probe may first be asked for on a thread that does not see the user's folders.
    probe_files: Vec<ScenarioFile>,
    probes: OnceLock<Result<Probes>>,
    shared_steps: IndexMap<String, Arc<Source>>,
}

#[derive(Clone)]
struct ScenarioFile {
    id: String,
    is_bundled: bool,
    source: Source,
}

impl Corpus {
    /// Reads the rules and lists the scenarios. Those are read only when they are asked for.
    pub fn open(bundle: &Bundle, own: &[PathBuf]) -> Result<Self> {
        let mut real_paths = IndexSet::new();
        let own = own.iter().filter(|folder| real_paths.insert(folder.canonicalize().unwrap_or(folder.to_path_buf())));
        let trees: Vec<_> = [bundle.scenarios.clone()].into_iter().chain(own.cloned().map(FileTree::Folder)).collect();
        let (mut rulebook, mut scenarios, mut shared_steps) = (Rulebook::default(), BTreeMap::new(), IndexMap::new());
        let (mut probe_files, mut grammars) = (Vec::new(), Vec::new());
        for (id, places) in index(&trees)? {
            let read = |place: usize| trees[place].read(&format!("{id}.toml"));
            if is_rules(&id) {
                // The rules at the top of each folder are that folder's own. Elsewhere a user's may replace bundled ones.
                let may_replace = id != RULES && places[0] == BUNDLED;
                for (index, place) in places.into_iter().enumerate() {
                    let replaces = may_replace && index == 1;
                    read(place)?.iter().try_for_each(|source| add_rules(&mut rulebook, source, replaces))?;
                }
            } else if let [first, second, ..] = places[..] {
                let [first, second] = [first, second].map(|place| trees[place].name(&format!("{id}.toml")));
                return Err(Error::Input(format!("{first} and {second} have the same id, `{id}`; rename one of them")));
            } else if let Some(name) = id.strip_suffix(".steps") {
                shared_steps.extend(read(places[0])?.map(|source| (name.to_owned(), Arc::new(source))));
            } else if id.ends_with(".grammar") {
                let at = if places[0] == BUNDLED { 0 } else { grammars.len() };
                grammars.splice(at..at, read(places[0])?);
            } else if id.ends_with(PROBE_SUFFIX) {
                let is_bundled = places[0] == BUNDLED;
                probe_files.extend(read(places[0])?.map(|source| ScenarioFile { id: id.clone(), is_bundled, source }));
            } else {
                scenarios.insert(id, places[0]);
            }
        }
        Ok(Self { rulebook, grammars, trees, scenarios, probe_files, probes: OnceLock::new(), shared_steps })
    }

    /// They are parsed when they are first asked for, since many runs need none.
    pub fn probes(&self) -> Result<&Probes> {
        let parse = || Probes::new(self.load_all(self.probe_files.iter().cloned().map(Ok))?);
        self.probes.get_or_init(parse).as_ref().map_err(Clone::clone)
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
        let may_match = |id: &str| filters.is_empty() || filters.iter().any(|filter| filter.may_match_in(id));
        let files = self.scenarios.iter().filter(|(id, _)| may_match(id)).filter_map(|(id, place)| {
            let file = |source| ScenarioFile { id: id.clone(), is_bundled: *place == BUNDLED, source };
            Some(self.trees[*place].read(&format!("{id}.toml")).transpose()?.map(file))
        });
        let mut cases = self.load_all(files)?;
        cases.retain(|case| admits(filters, &case.id));
        Ok(cases)
    }

    /// Fails with every file that is invalid.
    fn load_all(&self, files: impl Iterator<Item = Result<ScenarioFile>>) -> Result<Vec<Case>> {
        let (mut cases, mut errors) = (Vec::new(), IndexSet::new());
        for file in files {
            match file.and_then(|file| self.load(file)) {
                Ok(loaded) => cases.extend(loaded),
                Err(error) => drop(errors.insert(error.to_string())),
            }
        }
        if errors.is_empty() { Ok(cases) } else { Err(Error::Input(Vec::from_iter(errors).join("\n\n"))) }
    }

    fn load(&self, ScenarioFile { id, is_bundled, source }: ScenarioFile) -> Result<Vec<Case>> {
        let is_probe = id.ends_with(PROBE_SUFFIX);
        let context = Context { rulebook: &self.rulebook, shared_steps: &self.shared_steps, is_bundled };
        scenario::load(&id, source, &context, |case| standards::check(case, is_probe, is_bundled, &self.rulebook))
    }
}

fn is_rules(id: &str) -> bool {
    id.rsplit('/').next() == Some(RULES)
}

fn add_rules(rulebook: &mut Rulebook, source: &Source, replaces: bool) -> Result<()> {
    rulebook.add(source, replaces)?;
    match rulebook.invariants.iter().find(|invariant| !holds_on_silence(&invariant.checks)) {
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
            // Bundled rules stay, since other bundled scenarios cite them.
            places.retain(|earlier| *earlier != BUNDLED || is_rules(id));
            places.push(place);
        }
        if !listed.iter().any(|file| file.ends_with(".toml")) {
            return Err(Error::Input(format!("{} holds no .toml files", tree.name(""))));
        }
    }
    Ok(files)
}
