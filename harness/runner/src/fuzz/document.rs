//! A JSON file that is put together from pieces of text, so that it can hold what no JSON library would write.

use indexmap::IndexMap;

/// An array if it has elements, and otherwise an object.
#[derive(Default)]
pub struct Document {
    /// Each as `"NAME": VALUE`. A name may repeat.
    pub members: Vec<String>,
    pub elements: Vec<String>,
    nested: IndexMap<String, Document>,
}

impl Document {
    /// What these keys lead to, which is made if it is missing.
    pub fn at(&mut self, keys: Vec<String>) -> &mut Self {
        keys.into_iter().fold(self, |document, key| document.nested.entry(key).or_default())
    }

    pub fn text(&self) -> String {
        self.indented("") + "\n"
    }

    fn indented(&self, outer: &str) -> String {
        let inner = format!("{outer}  ");
        let nested = self.nested.iter().map(|(key, document)| format!("\"{key}\": {}", document.indented(&inner)));
        let (open, lines, close) = match self.elements.is_empty() {
            true => ('{', self.members.iter().cloned().chain(nested).collect(), '}'),
            false => ('[', self.elements.clone(), ']'),
        };
        format!("{open}\n{inner}{}\n{outer}{close}", lines.join(&format!(",\n{inner}")))
    }
}
