//! No crate's modules import each other in a circle, at any level.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::{self, Visit};

use crate::support::{Folder, REPOSITORY, files_below};

/// A module's path from its crate's root, or an item's.
type Name = Vec<String>;

/// The paths that one file mentions, as they are written.
#[derive(Default)]
struct Mentions {
    paths: Vec<Name>,
    /// What it imports, by the name that it is then known by. A child can reach these through `super`.
    imports: BTreeMap<String, Name>,
}

impl Mentions {
    fn add_use(&mut self, mut path: Name, tree: &syn::UseTree, is_export: bool) {
        let (own, known_as) = match tree {
            syn::UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.add_use(path, &step.tree, is_export);
            }
            syn::UseTree::Group(group) => {
                return group.items.iter().for_each(|item| self.add_use(path.clone(), item, is_export));
            }
            syn::UseTree::Name(name) => (name.ident.to_string(), name.ident.to_string()),
            syn::UseTree::Rename(name) => (name.ident.to_string(), name.rename.to_string()),
            syn::UseTree::Glob(_) => ("*".to_owned(), "*".to_owned()),
        };
        path.extend((own != "self").then_some(own));
        self.imports.insert(known_as, path.clone());
        // Passing an item on is no use of it.
        self.paths.extend((!is_export).then_some(path));
    }
}

impl Visit<'_> for Mentions {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(Name::new(), &item.tree, !matches!(item.vis, syn::Visibility::Inherited));
    }

    /// Inline modules are tests, which may use anything.
    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        self.paths.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }
}

struct Crate(BTreeMap<Name, Mentions>);

impl Crate {
    fn read(source: &Path) -> Self {
        let mut modules = BTreeMap::new();
        for file in files_below(source).iter().filter(|file| file.extension().is_some_and(|it| it == "rs")) {
            let parts = file.strip_prefix(source).unwrap().with_extension("");
            let mut name: Name = parts.iter().map(|part| part.to_string_lossy().into_owned()).collect();
            name.pop_if(|last| ["mod", "lib", "main"].contains(&last.as_str()));
            if !name.iter().any(|part| part == "tests" || part == "testing") {
                let mut mentions = Mentions::default();
                mentions.visit_file(&syn::parse_file(&fs::read_to_string(file).unwrap()).unwrap());
                modules.insert(name, mentions);
            }
        }
        Self(modules)
    }

    /// The module that defines what this path names, if it is one of this crate.
    fn resolve(&self, from: &Name, path: &[String], imports_to_follow: usize) -> Option<Name> {
        let mut module = from.clone();
        for (index, segment) in path.iter().enumerate() {
            let child = [&module[..], std::slice::from_ref(segment)].concat();
            match segment.as_str() {
                "crate" => module.clear(),
                "super" => drop(module.pop()),
                "self" => {}
                _ if self.0.contains_key(&child) && (index > 0 || path.len() > 1) => module = child,
                _ => {
                    let imported = self.0.get(&module)?.imports.get(segment).filter(|_| imports_to_follow > 0);
                    return match imported {
                        Some(imported) => self.resolve(&module, imported, imports_to_follow - 1),
                        None => (index > 0).then_some(module),
                    };
                }
            }
        }
        Some(module)
    }

    /// For each use, the two modules at the level where their paths part. A parent's own file stands beside its children.
    fn dependencies(&self) -> BTreeSet<(Name, Name)> {
        let mut dependencies = BTreeSet::new();
        for (user, mentions) in &self.0 {
            for used in mentions.paths.iter().filter_map(|path| self.resolve(user, path, 8)).filter(|used| used != user)
            {
                let shared = user.iter().zip(&used).take_while(|(one, other)| one == other).count();
                let at_that_level = |module: &Name| {
                    let own = module.get(shared).cloned().unwrap_or("(own file)".to_owned());
                    [&module[..shared], &[own]].concat()
                };
                dependencies.insert((at_that_level(user), at_that_level(&used)));
            }
        }
        dependencies
    }

    /// The dependencies that lie on a circle: those left when all that lead from or to a loose end are taken away.
    fn circles(&self) -> Vec<String> {
        let mut left = self.dependencies();
        loop {
            let before = left.clone();
            left.retain(|(user, used)| before.iter().any(|it| it.0 == *used) && before.iter().any(|it| it.1 == *user));
            if left == before {
                return left.iter().map(|(user, used)| format!("{} -> {}", user.join("::"), used.join("::"))).collect();
            }
        }
    }
}

#[test]
fn no_crate_has_a_circle_of_modules() {
    let sources = ["harness/cli", "harness/runner/src", "harness/engine/src", "mock-servers/src", "xtask/src"];
    let in_crate = |source: &'static str| {
        let circles = Crate::read(&Path::new(REPOSITORY).join(source)).circles();
        circles.into_iter().map(move |dependency| format!("{source}: {dependency}\n"))
    };
    let found: String = sources.into_iter().flat_map(in_crate).collect();
    assert!(found.is_empty(), "{found}");
}

#[test]
fn the_stages_of_the_runner_use_only_those_before_them() {
    // `execute` comes after `judge` here, because it asks the checks when to stop waiting.
    let order = ["os", "parse", "plan", "evidence", "judge", "execute", "run"];
    let place = |module: &Name| order.iter().position(|stage| module[..] == [*stage]);
    let dependencies = Crate::read(&Path::new(REPOSITORY).join("harness/runner/src")).dependencies();
    assert!(dependencies.contains(&(vec!["execute".into()], vec!["plan".into()])));
    for (user, used) in dependencies {
        assert!(place(&user).zip(place(&used)).is_none_or(|(user, used)| user > used), "{user:?} uses {used:?}");
        assert!(user != ["report"] || place(&used).is_none(), "reports are made from results alone, not {used:?}");
    }
}

#[test]
fn a_circle_through_a_parents_exports_is_found() {
    let folder = Folder::new();
    folder.write("src/lib.rs", "mod a; mod b; pub use self::a::A; pub use self::b::B;");
    folder.write("src/a.rs", "use crate::B; pub struct A(B);").write("src/b/mod.rs", "mod c; pub struct B;");
    assert_eq!(Crate::read(&folder.write("src/b/c.rs", "").path("src")).circles(), [""; 0]);
    folder.write("src/b/c.rs", "fn f(_: super::super::A) {}");
    assert_eq!(Crate::read(&folder.path("src")).circles(), ["a -> b", "b -> a"]);
}
