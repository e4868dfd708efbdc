//! From a launch's choices to its files, variables and command line.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::derivation::Derivation;
use super::document::Document;
use super::grammar::{Choice, Edit, Grammar, ID, MOCK, REFERENCE};
use super::launch::Launch;
use crate::error::{Error, Result};

/// What stands for the number of an entry in the world.
pub const WORLD: usize = 0;

/// All that a host is given. Its text holds a scenario's placeholders.
#[derive(Default)]
pub struct Tree {
    /// Each with the number of its entry, or `WORLD`.
    pub mocks: IndexMap<String, usize>,
    pub files: Vec<toml::Table>,
    pub env: IndexMap<String, String>,
    pub args: Vec<String>,
    pub cwd: Option<String>,
    pub run: Option<Vec<String>>,
    pub before: Vec<Vec<String>>,
}

impl Tree {
    /// Fails if the grammar's guard refuses any of it.
    pub fn of(launch: &Launch, grammar: &Grammar) -> Result<Self> {
        let mut builder = Builder {
            grammar,
            tree: Self::default(),
            documents: IndexMap::new(),
            edits: Vec::new(),
            number: WORLD,
            variables: HashMap::new(),
        };
        let built = builder.add_all(launch).and_then(|()| builder.finish());
        built.map_err(|cause| Error::Input(format!("the grammar of {}: {cause}", grammar.dialect)))
    }
}

struct Builder<'a> {
    grammar: &'a Grammar,
    tree: Tree,
    documents: IndexMap<String, Document>,
    /// Each with its file.
    edits: Vec<(String, &'a Edit)>,
    /// Of the entry that is being added.
    number: usize,
    variables: HashMap<&'a str, String>,
}

impl<'a> Builder<'a> {
    fn add_all(&mut self, launch: &Launch) -> Result<(), String> {
        self.variables.insert(ID, self.number.to_string());
        self.add(&launch.world)?;
        let of_the_world = self.variables.clone();
        for entry in &launch.entries {
            (self.number, self.variables) = (entry.number, of_the_world.clone());
            self.variables.insert(ID, entry.number.to_string());
            self.add(&entry.derivation)?;
        }
        Ok(())
    }

    /// Returns the text that stands for the symbol.
    fn add(&mut self, derivation: &Derivation) -> Result<String, String> {
        let (choice, mut parts) = (self.grammar.choice(derivation.id), derivation.parts.iter());
        if choice.mock {
            let earlier = self.tree.mocks.values().filter(|number| **number == self.number).count();
            let name = format!("fuzz{}_{}", self.number, earlier + 1);
            self.tree.mocks.insert(name.clone(), self.number);
            self.variables.insert(MOCK, name);
        }
        for (name, template) in &choice.set {
            let value = self.expand(template, &mut parts)?;
            self.variables.insert(name, value);
        }
        let mut texts = choice.text.iter().map(|text| self.expand(text, &mut parts)).collect::<Result<Vec<_>, _>>()?;
        texts.retain(|text| !text.is_empty());
        self.apply(choice).map_err(|cause| format!("{}: {cause}", self.grammar.name_of(derivation.id)))?;
        Ok(texts.join(", "))
    }

    fn expand(&mut self, template: &str, parts: &mut std::slice::Iter<Derivation>) -> Result<String, String> {
        let (mut text, mut copied) = (String::new(), 0);
        for found in REFERENCE.find_iter(template) {
            let name = found.as_str().trim_matches(['<', '>']);
            text += &template[copied..found.start()];
            text += &match self.grammar.is_symbol(name) {
                true => self.add(parts.next().ok_or(format!("the symbol <{name}> is outside `set` and `text`"))?)?,
                false => self.variables.get(name).ok_or(format!("<{name}> is used before it is set"))?.clone(),
            };
            copied = found.end();
        }
        Ok(text + &template[copied..])
    }

    /// For text that may hold variables, but no symbols.
    fn fill(&mut self, template: &str) -> Result<String, String> {
        self.expand(template, &mut [].iter())
    }

    fn fill_all<'t>(&mut self, templates: impl IntoIterator<Item = &'t String>) -> Result<Vec<String>, String> {
        templates.into_iter().map(|template| self.fill(template)).collect()
    }

    fn apply(&mut self, choice: &'a Choice) -> Result<(), String> {
        for put in &choice.put {
            let (file, keys) = (self.fill(&put.file)?, self.fill_all(&put.at)?);
            let (members, elements) = (self.fill_all(&put.member)?, self.fill_all(&put.element)?);
            if !file.is_empty() {
                let document = self.documents.entry(file).or_default().at(keys);
                document.members.extend(members);
                document.elements.extend(elements);
            }
        }
        for edit in &choice.edit {
            let file = self.fill(&edit.file)?;
            self.edits.push((file, edit));
        }
        for mut file in choice.file.iter().cloned() {
            for (_, value) in file.iter_mut() {
                if let toml::Value::String(text) = value {
                    *text = self.fill(text)?;
                }
            }
            if !self.tree.files.contains(&file) {
                self.tree.files.push(file);
            }
        }
        for (name, value) in &choice.env {
            let (name, value) = (self.fill(name)?, self.fill(value)?);
            self.tree.env.insert(name, value);
        }
        let args = self.fill_all(&choice.args)?;
        self.tree.args.extend(args);
        if let Some(cwd) = &choice.cwd {
            self.tree.cwd = Some(self.fill(cwd)?);
        }
        if let Some(run) = &choice.run {
            self.tree.run = Some(self.fill_all(run)?);
        }
        for command in &choice.before {
            let command = self.fill_all(command)?;
            self.tree.before.push(command);
        }
        Ok(())
    }

    fn finish(self) -> Result<Tree, String> {
        let Self { grammar: Grammar { guard, .. }, mut tree, documents, edits, .. } = self;
        for (path, document) in documents {
            let edits = edits.iter().filter(|(file, _)| *file == path);
            let text = edits.fold(document.text(), |text, (_, edit)| edit.find.replace(&text, &edit.replace).into());
            tree.files.push(toml::Table::from_iter([("path".into(), path.into()), ("text".into(), text.into())]));
        }
        let of_files = tree.files.iter().filter_map(|file| file.get("text")?.as_str());
        let args = tree.args.iter().chain(tree.run.iter().chain(&tree.before).flatten()).map(String::as_str);
        of_files.chain(args).try_for_each(|text| guard.check_text(text))?;
        tree.env.iter().try_for_each(|(name, value)| guard.check_variable(name, value))?;
        Ok(tree)
    }
}
