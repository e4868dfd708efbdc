//! Where the members of a JSON text lie, for editing it in place and for naming lines.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::ops::Range;
use std::rc::Rc;

use serde::Deserializer;
use serde::de::{MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

/// A valid JSON text. Only the objects that are asked for are looked into, each once.
pub struct Document {
    text: String,
    root: Range<usize>,
    line_breaks: Vec<usize>,
    /// By the offset at which each starts.
    objects: RefCell<HashMap<usize, Rc<Object>>>,
}

/// The members of an object in the order written, repeated keys included.
#[derive(Default)]
pub struct Object {
    pub members: Vec<Member>,
    last: HashMap<String, usize>,
}

#[derive(Clone, PartialEq)]
pub struct Member {
    pub key: String,
    pub value: Range<usize>,
}

impl Object {
    /// Of a repeated key, the last counts.
    pub fn get(&self, key: &str) -> Option<&Member> {
        self.last.get(key).map(|&index| &self.members[index])
    }

    /// The key of each member that a later one replaces.
    fn overridden(&self) -> impl Iterator<Item = &str> {
        let members = self.members.iter().enumerate();
        members.filter(|(index, member)| self.last[&member.key] != *index).map(|(_, member)| member.key.as_str())
    }
}

impl Document {
    pub fn parse(text: impl Into<String>) -> serde_json::Result<Self> {
        let text = text.into();
        let root = span_in(&text, serde_json::from_str(&text)?);
        let line_breaks = text.match_indices('\n').map(|(offset, _)| offset).collect();
        Ok(Self { text, root, line_breaks, objects: RefCell::default() })
    }

    pub fn root(&self) -> Range<usize> {
        self.root.clone()
    }

    /// `None` if the value at `span` is no object.
    pub fn object(&self, span: &Range<usize>) -> Option<Rc<Object>> {
        if let Some(known) = self.objects.borrow().get(&span.start) {
            return Some(known.clone());
        }
        let mut reader = serde_json::Deserializer::from_str(&self.text[span.clone()]);
        let object = Rc::new(reader.deserialize_map(ObjectVisitor { text: &self.text }).ok()?);
        self.objects.borrow_mut().insert(span.start, object.clone());
        Some(object)
    }

    /// The keys that the object under `root_key` holds more than once, and `root_key` if it is repeated itself.
    pub fn repeated_under(&self, root_key: &str) -> Vec<String> {
        let Some(root) = self.object(&self.root) else { return Vec::new() };
        let inner = root.get(root_key).and_then(|member| self.object(&member.value)).unwrap_or_default();
        let repeated = root.overridden().filter(|key| *key == root_key).chain(inner.overridden());
        Vec::from_iter(BTreeSet::from_iter(repeated).into_iter().map(str::to_owned))
    }

    /// The value that `keys` lead to, or `null` if there is none.
    pub fn value(&self, keys: &[&str]) -> serde_json::Result<Value> {
        let found = keys.iter().try_fold(self.root(), |span, key| Some(self.object(&span)?.get(key)?.value.clone()));
        found.map_or(Ok(Value::Null), |span| serde_json::from_str(&self.text[span]))
    }

    /// The line of the member that `keys` lead to, or of the nearest one on the way there.
    pub fn line(&self, keys: &[impl AsRef<str>]) -> usize {
        let mut span = self.root();
        for key in keys {
            match self.object(&span).and_then(|object| object.get(key.as_ref()).cloned()) {
                Some(member) => span = member.value,
                None => break,
            }
        }
        self.line_of(&span)
    }

    /// The line of the key whose value lies at `span`.
    pub fn line_of(&self, span: &Range<usize>) -> usize {
        let before_value = self.text[..span.start].trim_end();
        let key_end = before_value.strip_suffix(':').map_or(span.start, |before_colon| before_colon.trim_end().len());
        self.line_breaks.partition_point(|&offset| offset < key_end) + 1
    }
}

fn span_in(text: &str, borrowed: &RawValue) -> Range<usize> {
    let start = borrowed.get().as_ptr().addr() - text.as_ptr().addr();
    start..start + borrowed.get().len()
}

struct ObjectVisitor<'a> {
    text: &'a str,
}

impl<'de> Visitor<'de> for ObjectVisitor<'_> {
    type Value = Object;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Object, A::Error> {
        let mut object = Object::default();
        while let Some((key, value)) = map.next_entry::<String, &RawValue>()? {
            object.last.insert(key.clone(), object.members.len());
            object.members.push(Member { key, value: span_in(self.text, value) });
        }
        Ok(object)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn a_member_is_on_the_line_of_its_last_key([a, b, c, d] in prop::array::uniform4("( |\n|\r\n){0,3}")) {
            let before = format!(r#"{a}{{"s": {{"k": "é",{b}"#);
            let document = Document::parse(format!(r#"{before}"k"{c}:{d}2}}}}"#)).unwrap();
            prop_assert_eq!(document.value(&["s", "k"]).unwrap(), 2);
            prop_assert_eq!(document.line(&["s", "k"]), before.split('\n').count());
            prop_assert_eq!(document.line(&["s", "absent"]), a.split('\n').count());
        }
    }
}
