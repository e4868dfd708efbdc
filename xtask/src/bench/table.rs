//! The table of targets, printed as Markdown a row at a time.

#[derive(Clone, Copy)]
pub enum Target {
    /// The other figure is at least so many times ours.
    Ahead(f64),
    /// Ours is at most so many times the other.
    Within(f64),
    /// The row is for information.
    None,
}

pub struct Table {
    missed: bool,
    notes: Vec<String>,
}

impl Table {
    pub fn begin() -> Self {
        println!("| Work | hostcheck | Compared with | Ratio | Target | |\n|---|---|---|---|---|---|");
        Self { missed: false, notes: Vec::new() }
    }

    pub fn row(&mut self, work: &str, unit: &str, ours: f64, (other_name, other): (&str, f64), target: Target) {
        let ratio = match target {
            Target::Ahead(_) => format!("{:.1}x less", other / ours),
            Target::Within(_) | Target::None => format!("{:.2}x", ours / other),
        };
        let (wanted, met) = match target {
            Target::Ahead(least) => (format!("{least}x less"), Some(other / ours >= least)),
            Target::Within(most) => (format!("at most {most}x"), Some(ours / other <= most)),
            Target::None => ("none".to_owned(), None),
        };
        self.missed |= met == Some(false);
        let verdict = met.map_or("", |met| if met { "met" } else { "**missed**" });
        println!("| {work} | {ours:.1} {unit} | {other_name}: {other:.1} {unit} | {ratio} | {wanted} | {verdict} |");
    }

    /// Adds a line to print below the table.
    pub fn note(&mut self, note: String) {
        self.notes.push(note);
    }

    /// Returns whether a target was missed.
    pub fn finish(self) -> bool {
        self.notes.iter().for_each(|note| println!("\n{note}"));
        self.missed
    }
}
