//! From a scenario's text to its cases.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Value;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::case::{Case, MockScript, Setup};
use super::control::control_of;
use super::fingerprint::Fingerprint;
use super::step::Step;
use super::variants::{self, Variables};
use super::written::{ScenarioFile, StepsFile, WrittenStep};
use super::{names, validate};
use crate::error::{Error, Result, suggestion};
use crate::parse::check::Checks;
use crate::parse::key_path::{KeyPath, Mistake, Tree};
use crate::parse::layout::Layout;
use crate::parse::placeholder::{Label, Place, Placeholder};
use crate::parse::rulebook::Rulebook;
use crate::parse::source::Source;
use crate::parse::template::{braced, fill_item, fill_table};
use crate::results::Level;

/// What a scenario may refer to outside its own file.
pub struct Context<'a> {
    pub rulebook: &'a Rulebook,
    /// The files of shared steps, by id.
    pub shared_steps: &'a IndexMap<String, Arc<Source>>,
    /// The scenario comes with hostcheck.
    pub is_bundled: bool,
}

/// Reads and validates every variant of a file. `also_check` may refuse a case for reasons of its own.
pub fn load(
    id: &str,
    source: Source,
    context: &Context<'_>,
    also_check: impl Fn(&Case) -> Result<(), Mistake>,
) -> Result<Vec<Case>> {
    let source = Arc::new(source);
    let mut tree = source.tree()?;
    let all_variables = variants::take(&source, &mut tree)?;
    let read = |variables: &Variables<'_>| -> Result<(Case, Vec<Checks>)> {
        let reader = Reader {
            source: &source,
            context,
            variables,
            mocks: Vec::new(),
            included: Vec::new(),
            placeholders: BTreeSet::new(),
            fingerprint: Fingerprint::default(),
        };
        reader.read(variables.case_id(id), variables.applied_to(&source, &tree)?)
    };
    let check = |case: &Case| validate::check(case, context.rulebook).and_then(|()| names::check(case));
    let mut cases = Vec::new();
    for variables in &all_variables {
        let refuse = |mistake| located(&source, variables, mistake);
        let (mut case, _) = read(variables)?;
        check(&case).map_err(refuse)?;
        if let Some((control, stated)) = variables.of_control().map(|variables| read(&variables)).transpose()? {
            case.control = control_of(&case, control, &stated).map_err(refuse)?;
            let in_control = |(at, cause)| refuse((at, format!("{cause} (in the control)")));
            case.control.iter().try_for_each(|control| check(control)).map_err(in_control)?;
        }
        also_check(&case).map_err(refuse)?;
        cases.push(case);
    }
    if tree.get_ref().contains_key("control") && cases.iter().all(|case| case.control.is_none()) {
        let cause =
            "no case has a control: it needs a `control.var` that changes what is executed, and something to check";
        return Err(source.error_at(&KeyPath::of("control"), cause));
    }
    Ok(cases)
}

fn located(source: &Source, variables: &Variables<'_>, (at, cause): Mistake) -> Error {
    source.error_at(&at, variables.blame(cause))
}

/// Reads one variant.
struct Reader<'a> {
    source: &'a Arc<Source>,
    context: &'a Context<'a>,
    variables: &'a Variables<'a>,
    mocks: Vec<String>,
    included: Vec<Arc<Source>>,
    placeholders: BTreeSet<String>,
    fingerprint: Fingerprint,
}

impl<'a> Reader<'a> {
    /// Also returns `control.expect`.
    fn read(mut self, id: String, mut tree: Tree<'a>) -> Result<(Case, Vec<Checks>)> {
        let mocks = tree.get_ref().get("mock").and_then(|mocks| mocks.get_ref().as_table());
        self.mocks = mocks.into_iter().flat_map(DeTable::keys).map(ToString::to_string).collect();
        self.check_placeholders(self.source, &mut tree)?;
        self.fingerprint.add_setup(tree.get_ref());
        let mut templates = self.sample_scripts(&mut tree)?;
        let step_tables = steps_of(&tree);
        let file: ScenarioFile = self.source.deserialize(tree)?;

        let mut steps = Vec::new();
        for (index, (written, table)) in file.step.into_iter().zip(step_tables).enumerate() {
            steps.extend(self.steps(written, table, &KeyPath::of("step").index(index))?);
        }
        let dialect = validate::dialect_of(file.dialect, &file.rules, self.context.rulebook)
            .map_err(|mistake| located(self.source, self.variables, mistake))?;
        let mock = |(name, script)| {
            let template = templates.shift_remove(&name);
            (name, MockScript { script, template })
        };
        let ScenarioFile { title, rules, measures, era, needs, os, waits_s, env, cwd, trusted, redact, .. } = file;
        let rulebook = self.context.rulebook;
        let cited = || rules.iter().filter_map(|id| rulebook.rules.get(id));
        let cites_the_protocol = cited().any(|rule| matches!(rule.level, Level::Must | Level::Should));
        let case = Case {
            revision_bound: cited().filter(|rule| !rule.revisions.is_empty()).cloned().collect(),
            invariants: Arc::clone(&rulebook.invariants),
            has_preconditions: dialect.is_none() && (self.context.is_bundled || cites_the_protocol),
            in_both_eras: false,
            takes_documents: false,
            control: None,
            goal: None,
            measures,
            era,
            mocks: file.mock.into_iter().map(mock).collect(),
            setup: Setup { env, cwd, trusted, files: file.file, servers: file.server, scopes: file.scope },
            placeholders: self.placeholders,
            fingerprint: self.fingerprint.finish(),
            source: Arc::clone(self.source),
            included: self.included,
            id,
            title,
            rules,
            dialect,
            needs,
            os,
            private_network: file.private_network,
            waits_s,
            redact,
            steps,
        };
        Ok((case, file.control.expect.to_vec()))
    }

    /// Refuses a placeholder that a scenario cannot have, and notes the others.
    fn check_placeholders(&mut self, source: &Source, tree: &mut Tree<'_>) -> Result<()> {
        let mut check = |name: &str| {
            let Placeholder { label, label_kind, .. } = Placeholder::valid_in(name, &[Place::Scenario])?;
            if label_kind == Label::Mock && !self.mocks.iter().any(|mock| mock == label) {
                return Err(format!("there is no `[mock.{label}]`{}", suggestion(label, &self.mocks)));
            }
            self.placeholders.insert(name.to_owned());
            Ok(braced(name))
        };
        fill_table(tree.get_mut(), &source.text, &mut check).map_err(|(span, cause)| source.error(span, cause))
    }

    /// Puts sample values into the mocks' scripts, so that they can be checked. Returns those that had placeholders,
    /// as they were written.
    fn sample_scripts(&self, tree: &mut Tree<'_>) -> Result<IndexMap<String, Value>> {
        let mut templates = IndexMap::new();
        let Some(DeValue::Table(mocks)) = tree.get_mut().get_mut("mock").map(Spanned::get_mut) else {
            return Ok(templates);
        };
        for (mock, script) in mocks.iter_mut() {
            let (written, mut has_placeholders) = (script.clone(), false);
            let mut sample = |name: &str| {
                has_placeholders = true;
                names::refuse_capture(name)?;
                Ok(Layout::sample().sample_value(name).unwrap_or_default())
            };
            fill_item(script, &self.source.text, &mut sample)
                .map_err(|(span, cause): (_, String)| self.source.error(span, cause))?;
            if has_placeholders {
                templates.insert(mock.to_string(), self.source.deserialize_value(written)?);
            }
        }
        Ok(templates)
    }

    /// The step itself, or those that it includes.
    fn steps(&mut self, written: WrittenStep, mut table: DeTable<'a>, at: &KeyPath) -> Result<Vec<Step>> {
        let refuse = |mistake| located(self.source, self.variables, mistake);
        let Some(id) = &written.include else {
            self.fingerprint.add_step(&table);
            return Ok(vec![written.typed(at).map_err(refuse)?]);
        };
        if let Some(key) = table.keys().find(|key| !["include", "with"].contains(&key.get_ref().as_ref())) {
            return Err(refuse((at.key(key.get_ref()), "a step with `include` takes only `with`".into())));
        }
        let files = self.context.shared_steps;
        let unknown = || format!("there is no `{id}.steps.toml`{}", suggestion(id, files.keys()));
        let shared = files.get(id).ok_or_else(|| refuse((at.key("include"), unknown())))?;
        self.included.push(Arc::clone(shared));
        let variables = match table.remove("with").map(Spanned::into_inner) {
            Some(DeValue::Table(more)) => self.variables.with(more),
            _ => self.variables.clone(),
        };
        let mut steps = self.shared_steps(shared, &variables).map_err(|cause| {
            let place = located(self.source, self.variables, (at.key("include"), "the steps are included here".into()));
            Error::Input(format!("{cause}\n{place}"))
        })?;
        steps.iter_mut().for_each(|step| step.origin = at.clone());
        Ok(steps)
    }

    fn shared_steps(&mut self, shared: &'a Source, variables: &Variables<'a>) -> Result<Vec<Step>> {
        let mut tree = variables.applied_to(shared, &shared.tree()?)?;
        self.check_placeholders(shared, &mut tree)?;
        steps_of(&tree).iter().for_each(|step| self.fingerprint.add_step(step));
        let file: StepsFile = shared.deserialize(tree)?;
        let typed = |(index, step): (usize, WrittenStep)| step.typed(&KeyPath::of("step").index(index));
        let steps: Result<_, Mistake> = file.step.into_iter().enumerate().map(typed).collect();
        steps.map_err(|mistake| located(shared, variables, mistake))
    }
}

fn steps_of<'a>(file: &Tree<'a>) -> Vec<DeTable<'a>> {
    let steps = file.get_ref().get("step").and_then(|steps| steps.get_ref().as_array());
    let tables = steps.into_iter().flat_map(|steps| steps.iter()).map(|step| step.get_ref().as_table());
    tables.map(|table| table.cloned().unwrap_or_default()).collect()
}
