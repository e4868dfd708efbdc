//! Choosing the rules that apply to what has just happened.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::event::Headers;
use crate::script::action::Action;
use crate::script::rule::{Rule, Trigger};
use crate::script::settings::INITIAL_STATE;

/// A script's rules, with the counts and the state that their conditions refer to.
pub struct RuleSet {
    rules: Vec<CountedRule>,
    pub state: String,
}

struct CountedRule {
    rule: Rule,
    /// How often its conditions have held.
    count: u32,
    has_acted: bool,
}

impl RuleSet {
    pub fn new(rules: Vec<Rule>) -> Self {
        let rules = rules.into_iter().map(|rule| CountedRule { rule, count: 0, has_acted: false });
        Self { rules: rules.collect(), state: INITIAL_STATE.to_owned() }
    }

    /// The actions of the rules that are due, up to the first rule that answers.
    pub fn plan(&mut self, input: &RuleInput) -> Vec<Action> {
        let mut plan = Vec::new();
        for CountedRule { rule, count, has_acted } in &mut self.rules {
            if input.matches(rule, &self.state) {
                *count += 1;
                if rule.is_due(*count) && !plan.iter().any(Action::answers) {
                    plan.extend_from_slice(&rule.actions);
                    *has_acted = true;
                }
            }
        }
        plan
    }

    /// The trigger of each rule that is not optional and has never acted.
    pub fn unmet_triggers(&self) -> Vec<String> {
        let unmet = self.rules.iter().filter(|counted| !counted.has_acted && !counted.rule.optional);
        unmet.map(|counted| counted.rule.on.to_string()).collect()
    }
}

/// What has just happened, for rules to match.
pub struct RuleInput<'a> {
    pub trigger: Trigger,
    pub connection: Option<u32>,
    pub is_request: bool,
    pub params: &'a Value,
    pub headers: &'a Headers,
    pub path: &'a str,
    /// Whether rules without a path apply.
    pub mcp: bool,
}

impl RuleInput<'_> {
    pub fn new(trigger: Trigger, connection: Option<u32>) -> Self {
        static NONE: Headers = Headers::new();
        Self { trigger, connection, is_request: false, params: &Value::Null, headers: &NONE, path: "", mcp: true }
    }

    fn matches(&self, rule: &Rule, state: &str) -> bool {
        let triggered = match &rule.on {
            Trigger::AnyRequest => self.is_request,
            Trigger::Http(None) => matches!(self.trigger, Trigger::Http(_)),
            on => *on == self.trigger,
        };
        triggered
            && rule.path.as_ref().map_or(self.mcp, |path| path == self.path)
            && rule.tool.as_ref().is_none_or(|tool| self.params["name"] == **tool)
            && rule.params.as_ref().is_none_or(|params| includes(self.params, params))
            && self.has_headers(&rule.headers)
            && (rule.unless_headers.is_empty() || !self.has_headers(&rule.unless_headers))
            && rule.state.as_ref().is_none_or(|wanted| wanted == state)
            && rule.connection.is_none_or(|wanted| Some(wanted.get()) == self.connection)
    }

    fn has_headers(&self, wanted: &BTreeMap<String, String>) -> bool {
        wanted.iter().all(|(name, wanted)| {
            self.headers.get(&name.to_ascii_lowercase()).is_some_and(|value| wanted == "*" || wanted == value)
        })
    }
}

fn includes(value: &Value, part: &Value) -> bool {
    match part {
        Value::Object(members) => {
            members.iter().all(|(key, part)| value.get(key).is_some_and(|value| includes(value, part)))
        }
        _ => value == part,
    }
}
