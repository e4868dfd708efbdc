//! Putting values in place of the placeholders in a typed value.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::convert::Infallible;
use std::hash::Hash;

use hostcheck_mocks::Call;
use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::template::{self, braced};

/// Gives a placeholder's value by its name. `None` leaves it as written.
pub type Lookup<'a> = dyn FnMut(&str) -> Option<String> + 'a;

/// Filling fails only where the text must have a form, as a regular expression must.
pub type Filled = Result<(), String>;

pub trait Fill {
    fn fill(&mut self, lookup: &mut Lookup<'_>) -> Filled;

    fn filled(&self, lookup: &mut Lookup<'_>) -> Result<Self, String>
    where
        Self: Clone,
    {
        let mut copy = self.clone();
        copy.fill(lookup).map(|()| copy)
    }
}

/// Fills a struct field by field. It does not compile unless every field is listed.
macro_rules! fill_fields {
    ($type:ty { $($field:ident),* }) => {
        impl $crate::parse::fill::Fill for $type {
            fn fill(&mut self, lookup: &mut $crate::parse::fill::Lookup<'_>) -> $crate::parse::fill::Filled {
                let Self { $($field),* } = self;
                $($crate::parse::fill::Fill::fill($field, lookup)?;)*
                Ok(())
            }
        }
    };
}

/// For types in which no placeholder can stand.
macro_rules! holds_no_text {
    ($($type:ty),*) => {
        $(impl $crate::parse::fill::Fill for $type {
            fn fill(&mut self, _: &mut $crate::parse::fill::Lookup<'_>) -> $crate::parse::fill::Filled {
                Ok(())
            }
        })*
    };
}

pub(crate) use {fill_fields, holds_no_text};

holds_no_text!(bool, u32, u64, usize, std::path::PathBuf, hostcheck_mocks::Listing);
fill_fields!(Call {
    mock,
    tool,
    name,
    arguments,
    delegate,
    server,
    read,
    list,
    parallel,
    release,
    hold,
    delay_ms,
    strict,
    absent
});

pub fn fill_text<'a>(text: &'a str, lookup: &mut Lookup<'_>) -> Cow<'a, str> {
    let Ok(filled) = template::fill(text, |name| Ok::<_, Infallible>(lookup(name).unwrap_or_else(|| braced(name))));
    filled
}

impl Fill for String {
    fn fill(&mut self, lookup: &mut Lookup<'_>) -> Filled {
        if let Cow::Owned(filled) = fill_text(self, lookup) {
            *self = filled;
        }
        Ok(())
    }
}

impl<T: Fill> Fill for Option<T> {
    fn fill(&mut self, lookup: &mut Lookup<'_>) -> Filled {
        self.iter_mut().try_for_each(|item| item.fill(lookup))
    }
}

impl<T: Fill> Fill for Vec<T> {
    fn fill(&mut self, lookup: &mut Lookup<'_>) -> Filled {
        self.iter_mut().try_for_each(|item| item.fill(lookup))
    }
}

impl<A: Fill, B: Fill> Fill for (A, B) {
    fn fill(&mut self, lookup: &mut Lookup<'_>) -> Filled {
        self.0.fill(lookup)?;
        self.1.fill(lookup)
    }
}

/// For collections whose items cannot change in place, because their keys decide where they are.
pub fn fill_by_rebuilding<C>(collection: &mut C, lookup: &mut Lookup<'_>) -> Filled
where
    C: Default + IntoIterator<Item: Fill> + FromIterator<<C as IntoIterator>::Item>,
{
    let items = std::mem::take(collection).into_iter();
    *collection = items.map(|mut item| item.fill(lookup).map(|()| item)).collect::<Result<_, _>>()?;
    Ok(())
}

impl<K: Fill + Hash + Eq, V: Fill> Fill for IndexMap<K, V> {
    fn fill(&mut self, lookup: &mut Lookup<'_>) -> Filled {
        fill_by_rebuilding(self, lookup)
    }
}

impl Fill for BTreeSet<String> {
    fn fill(&mut self, lookup: &mut Lookup<'_>) -> Filled {
        fill_by_rebuilding(self, lookup)
    }
}

impl Fill for Map<String, Value> {
    fn fill(&mut self, lookup: &mut Lookup<'_>) -> Filled {
        fill_by_rebuilding(self, lookup)
    }
}

impl Fill for Value {
    fn fill(&mut self, lookup: &mut Lookup<'_>) -> Filled {
        match self {
            Self::String(text) => text.fill(lookup),
            Self::Array(items) => items.fill(lookup),
            Self::Object(fields) => fields.fill(lookup),
            Self::Null | Self::Bool(_) | Self::Number(_) => Ok(()),
        }
    }
}
