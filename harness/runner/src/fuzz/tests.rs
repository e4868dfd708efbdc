use std::sync::Arc;

use super::derivation::{Choices, Derivation};
use super::grammar::Grammar;
use super::launch::{Launch, Sample};
use super::pair::case_of;
use super::shrink::shrink;
use super::tree::Tree;
use crate::parse::source::Source;

fn bundled(dialect: &str) -> Arc<Grammar> {
    let path = format!("{}/../../scenarios/{dialect}/config.grammar.toml", env!("CARGO_MANIFEST_DIR"));
    Arc::new(Grammar::read(&Source::read(path.as_ref()).unwrap()).unwrap())
}

fn first_samples(launch: &Launch, company: bool) -> Vec<Sample> {
    let sample = |(place, entry): (usize, &_)| {
        let others = [&launch.entries[..place], &launch.entries[place + 1..]].concat();
        Sample { world: launch.world.clone(), entry: Clone::clone(entry), company: company.then_some(others) }
    };
    launch.entries.iter().enumerate().map(sample).collect()
}

#[test]
fn all_that_the_bundled_grammars_generate_passes_their_guard_and_is_a_scenario() {
    for grammar in ["claude", "muse"].map(bundled) {
        for launch in Launch::generate(&grammar, 1, 1500) {
            case_of(&grammar, &Tree::of(&launch, &grammar).unwrap(), None).unwrap();
        }
    }
}

#[test]
fn a_seed_decides_the_entries_and_a_shorter_run_begins_a_longer_one() {
    let grammar = bundled("claude");
    let entries = |seed, count| Vec::from_iter(Launch::generate(&grammar, seed, count).flat_map(|it| it.entries));
    assert_eq!(entries(1, 200).len(), 200);
    assert_eq!(entries(1, 200)[..120], entries(1, 120));
    assert_ne!(entries(1, 120), entries(2, 120));
}

#[test]
fn shrinking_keeps_only_the_choices_that_matter_and_every_step_is_a_config() {
    let grammar = bundled("claude");
    let needed: Choices = ["kind.remote", "value.variable"].iter().map(|name| grammar.named(name).unwrap()).collect();
    let differs = |sample: &Sample| needed.is_subset(&sample.entry.derivation.odd());
    let mut samples: Vec<Sample> =
        Launch::generate(&grammar, 3, 300).flat_map(|it| first_samples(&it, false)).collect();
    samples.retain(|sample| differs(sample) && sample.odd().len() > 8);
    assert!(samples.len() > 5);

    let least = shrink(&grammar, &Vec::from_iter(&samples), |candidates| {
        candidates.iter().try_for_each(|(_, sample)| Tree::of(&sample.launch(), &grammar).map(drop))?;
        Ok(candidates.iter().map(|(_, sample)| differs(sample)).collect())
    });
    let least = least.unwrap();
    assert!(least.iter().any(|sample| sample.odd() == needed));
    for sample in least {
        assert!(differs(&sample));
        assert_eq!(sample.world, Derivation::plain(&grammar, grammar.world()));
        assert!(sample.odd().len() <= needed.len() + 2, "{sample:?}");
    }
}

#[test]
fn shrinking_finds_the_one_other_entry_that_matters_in_few_steps() {
    let grammar = bundled("claude");
    let launch = Launch::generate(&grammar, 1, 500).find(|launch| launch.entries.len() > 40).unwrap();
    let (sample, culprit, mut steps) = (first_samples(&launch, true).remove(0), launch.entries[33].number, 0);
    let least = shrink(&grammar, &[&sample], |candidates| {
        steps += 1;
        Ok(vec![candidates[0].1.company.iter().flatten().any(|entry| entry.number == culprit)])
    });
    let least = least.unwrap().remove(0);
    assert_eq!((least.launch().entries.len(), least.odd()), (2, Choices::new()));
    assert!(steps < 20, "{steps}");
}
