//! A TOML file that a user wrote, and errors that point into it.

use std::fmt::Display;
use std::ops::Range;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer, ValueDeserializer};

use super::key_path::{KeyPath, Tree};
use crate::disk;
use crate::error::{Error, Result};
use crate::text::{abridged, printable};

pub const MAX_SOURCE_BYTES: u64 = 4 * disk::MIB;

#[derive(Clone, Debug)]
pub struct Source {
    /// The path as messages show it.
    pub name: String,
    pub text: String,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self { name: path.display().to_string(), text: disk::read_text(path, MAX_SOURCE_BYTES)? })
    }

    pub fn tree(&self) -> Result<Tree<'_>> {
        DeTable::parse(&self.text).map_err(|error| self.toml_error(&error))
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        self.deserialize(self.tree()?)
    }

    pub fn deserialize<T: DeserializeOwned>(&self, tree: Tree<'_>) -> Result<T> {
        T::deserialize(Deserializer::from(tree)).map_err(|error| self.toml_error(&error))
    }

    /// Reads one value of the file.
    pub fn deserialize_value<T: DeserializeOwned>(&self, value: Spanned<DeValue<'_>>) -> Result<T> {
        T::deserialize(ValueDeserializer::from(value)).map_err(|error| self.toml_error(&error))
    }

    fn toml_error(&self, error: &toml::de::Error) -> Error {
        self.error(error.span().unwrap_or(0..0), error.message())
    }

    /// An error that shows the file, line, column and the text at `span`.
    pub fn error(&self, span: Range<usize>, message: impl Display) -> Error {
        let first_line_end = self.text[span.start..].find('\n').map_or(self.text.len(), |at| span.start + at);
        let marked = AnnotationKind::Primary.span(span.start..span.end.min(first_line_end));
        let title = printable(&abridged(&message.to_string(), 2000));
        let report = Level::ERROR
            .no_name()
            .primary_title(&title)
            .element(Snippet::source(&self.text).path(&self.name).annotation(marked));
        Error::Input(Renderer::plain().render(&[report]))
    }

    /// An error at the deepest part of `path` that the file has.
    pub fn error_at(&self, path: &KeyPath, message: impl Display) -> Error {
        self.error(self.tree().map_or(0..0, |tree| path.span_in(&tree)), message)
    }

    pub fn line_of(&self, offset: usize) -> usize {
        self.text[..offset].matches('\n').count() + 1
    }
}
