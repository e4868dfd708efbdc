//! `[var]`, `[variant.NAME]` and `[each]`: the variables that make several cases, and their controls, from one file.

use std::collections::HashSet;
use std::ops::Range;

use toml::Spanned;
use toml::de::{DeArray, DeTable, DeValue};

use crate::error::Result;
use crate::parse::key_path::Tree;
use crate::parse::source::Source;
use crate::parse::template::{braced, fill_table, sole_name};

const MAX_CASES_IN_A_FILE: usize = 1000;

/// What is wrong, and where in the text.
type SpannedMistake = (Range<usize>, String);

#[derive(Clone, Default)]
pub struct Variables<'a> {
    name: Vec<String>,
    values: DeTable<'a>,
    /// Those that differ in the case's control.
    in_control: DeTable<'a>,
}

/// Removes those tables from the file and returns the variables of each case.
pub fn take<'a>(source: &Source, tree: &mut Tree<'a>) -> Result<Vec<Variables<'a>>> {
    combine(tree.get_mut()).map_err(|(span, cause)| source.error(span, cause))
}

fn combine<'a>(root: &mut DeTable<'a>) -> Result<Vec<Variables<'a>>, SpannedMistake> {
    let control = root.get_mut("control").map(Spanned::get_mut);
    let in_control =
        if let Some(DeValue::Table(control)) = control { take_table(control, "var")? } else { DeTable::new() };
    let common = Variables { name: Vec::new(), values: take_table(root, "var")?, in_control };
    let mut cases = Vec::new();
    for (name, values) in take_table(root, "variant")? {
        let mut case = common.with(into_table(values)?);
        case.name.push(case_name(name.get_ref(), name.span())?);
        case.in_control
            .extend(case.values.get("control").and_then(|it| it.get_ref().as_table()).cloned().unwrap_or_default());
        cases.push(case);
    }
    if cases.is_empty() {
        cases.push(common);
    }
    for (variable, values) in take_table(root, "each")? {
        let refuse = |cause: &str| (values.span(), cause.to_owned());
        let values =
            values.get_ref().as_array().filter(|it| !it.is_empty()).ok_or_else(|| refuse("expected a list"))?;
        if cases.len() * values.len() > MAX_CASES_IN_A_FILE {
            return Err(refuse(&format!("a file may make at most {MAX_CASES_IN_A_FILE} cases")));
        }
        let mut names = Vec::new();
        for value in values.iter() {
            let name = case_name(&as_text(value.get_ref()).unwrap_or_default(), value.span())?;
            if names.contains(&name) {
                return Err((value.span(), "this value is listed twice".into()));
            }
            names.push(name);
        }
        let extended = |case: &Variables<'a>, name: &String, value: &Spanned<DeValue<'a>>| {
            let mut case = case.clone();
            case.name.push(name.clone());
            case.values.insert(variable.clone(), value.clone());
            case
        };
        let pairs = || names.iter().zip(values.iter());
        cases = cases.iter().flat_map(|case| pairs().map(|(name, value)| extended(case, name, value))).collect();
        let mut ids = HashSet::new();
        if let Some(id) = cases.iter().map(|case| case.name.join("-")).find(|id| !ids.insert(id.clone())) {
            return Err(refuse(&format!("two cases of this file would be named `{id}`; rename a variant or a value")));
        }
    }
    Ok(cases)
}

fn take_table<'a>(from: &mut DeTable<'a>, key: &str) -> Result<DeTable<'a>, SpannedMistake> {
    Ok(from.remove(key).map(into_table).transpose()?.unwrap_or_default())
}

fn into_table(value: Spanned<DeValue<'_>>) -> Result<DeTable<'_>, SpannedMistake> {
    let span = value.span();
    match value.into_inner() {
        DeValue::Table(table) => Ok(table),
        _ => Err((span, "expected a table".into())),
    }
}

/// A case's name ends up in file names and on command lines.
fn case_name(text: &str, span: Range<usize>) -> Result<String, SpannedMistake> {
    if text.is_empty() || !text.chars().all(|it| it.is_alphanumeric() || "-_.".contains(it)) {
        return Err((span, "this names a case, so it may hold only letters, digits, `-`, `_` and `.`".into()));
    }
    Ok(text.to_owned())
}

fn as_text(value: &DeValue<'_>) -> Option<String> {
    match value {
        DeValue::String(text) => Some(text.to_string()),
        DeValue::Integer(number) => Some(number.to_string()),
        DeValue::Float(number) => Some(number.to_string()),
        DeValue::Boolean(flag) => Some(flag.to_string()),
        _ => None,
    }
}

impl<'a> Variables<'a> {
    pub fn case_id(&self, file_id: &str) -> String {
        if self.name.is_empty() { file_id.to_owned() } else { format!("{file_id}@{}", self.name.join("-")) }
    }

    /// These variables and some more, as a step passes them to the steps that it includes.
    pub fn with(&self, more: DeTable<'a>) -> Self {
        let mut all = self.clone();
        all.values.extend(more);
        all
    }

    /// The variables of the case's control, if it is to have one.
    pub fn of_control(&self) -> Option<Self> {
        (!self.in_control.is_empty()).then(|| self.with(self.in_control.clone()))
    }

    /// Adds the variant's name to the cause of an error.
    pub fn blame(&self, cause: String) -> String {
        if self.name.is_empty() { cause } else { format!("{cause} (in variant `{}`)", self.name.join("-")) }
    }

    pub fn applied_to(&self, source: &Source, tree: &Tree<'a>) -> Result<Tree<'a>> {
        let mut tree = tree.clone();
        self.place_in_table(tree.get_mut());
        // Twice, so that a variant's text may use a variable of `[each]`.
        let passes = if self.values.is_empty() { 1 } else { 2 };
        for _ in 0..passes {
            fill_table(tree.get_mut(), &source.text, &mut |placeholder| self.text(placeholder))
                .map_err(|(span, cause)| source.error(span, self.blame(cause)))?;
        }
        Ok(tree)
    }

    /// The value for `var.NAME` or `var.NAME?`, and whether it may be absent.
    fn lookup(&self, placeholder: &str) -> Option<(Option<&Spanned<DeValue<'a>>>, bool)> {
        let name = placeholder.strip_prefix("var.")?;
        Some((self.values.get(name.trim_end_matches('?')), name.ends_with('?')))
    }

    fn text(&self, placeholder: &str) -> Result<String, String> {
        match self.lookup(placeholder) {
            None => Ok(braced(placeholder)),
            Some((None, true)) => Ok(String::new()),
            Some((None, false)) => Err(format!("`{placeholder}` is not defined")),
            Some((Some(value), _)) => {
                as_text(value.get_ref()).ok_or_else(|| format!("`{placeholder}` is a list or table, not text"))
            }
        }
    }

    fn place_in_table(&self, table: &mut DeTable<'a>) {
        let entries = std::mem::take(table).into_iter();
        *table = entries.filter_map(|(key, mut value)| self.place(&mut value).then_some((key, value))).collect();
    }

    /// Gives each string that is only a variable its typed value. Returns whether the value stays.
    fn place(&self, value: &mut Spanned<DeValue<'a>>) -> bool {
        match value.get_mut() {
            DeValue::String(text) => match sole_name(text).and_then(|placeholder| self.lookup(placeholder)) {
                Some((Some(typed), _)) => *value = typed.clone(),
                Some((None, optional)) => return !optional,
                None => {}
            },
            DeValue::Array(items) => {
                for mut item in std::mem::replace(items, DeArray::new()) {
                    if self.place(&mut item) {
                        items.push(item);
                    }
                }
            }
            DeValue::Table(table) => self.place_in_table(table),
            _ => {}
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;

    fn cases(text: &str) -> Result<Vec<(String, Value)>> {
        let source = Source { name: "x.toml".into(), text: text.into() };
        let mut tree = source.tree()?;
        let applied =
            |it: &Variables<'_>, tree| Ok((it.case_id("x"), source.deserialize(it.applied_to(&source, tree)?)?));
        let variants = take(&source, &mut tree)?;
        variants.iter().map(|variables| applied(variables, &tree)).collect()
    }

    #[test]
    fn variables_keep_their_type_alone_and_become_text_inside_text() {
        let text = "a = '{{var.n}}'\nb = '{{var.n}} {{home}}'\nc = ['{{var.t?}}', 0]\n\
                    [variant.one]\nn = 1\nt = { k = true }\n[variant.two]\nn = 'x'";
        let expected = [
            ("x@one".to_owned(), json!({ "a": 1, "b": "1 {{home}}", "c": [{ "k": true }, 0] })),
            ("x@two".to_owned(), json!({ "a": "x", "b": "x {{home}}", "c": [0] })),
        ];
        assert_eq!(cases(text).unwrap(), expected);
    }

    #[test]
    fn an_undefined_variable_names_its_place_and_variant() {
        let error = cases("a = 'x {{var.n}}'\n[variant.one]\nn = 1\n[variant.two]\n").unwrap_err().to_string();
        assert!(error.contains("`var.n` is not defined (in variant `two`)") && error.contains("x.toml:1:8"), "{error}");
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn each_makes_every_combination_once(
            first in prop::collection::btree_set(0..99u8, 1..4),
            second in prop::collection::btree_set(0..99u8, 1..4),
        ) {
            let text = format!("v = ['{{{{var.a}}}}', '{{{{var.b}}}}']\n[each]\na = {}\nb = {}", json!(first), json!(second));
            let pairs = first.iter().flat_map(|a| second.iter().map(move |b| (a, b)));
            let expected: Vec<_> = pairs.map(|(a, b)| (format!("x@{a}-{b}"), json!({ "v": [a, b] }))).collect();
            prop_assert_eq!(cases(&text).unwrap(), expected);
        }
    }
}
