//! The table of how far each device gets, from its kernel module to a correct result.

use itertools::Itertools;
use textwrap::core::display_width;

use super::Screen;
use crate::diagnosis::chain::{Chain, LINKS, Mark};
use crate::report::Tone;

const MEANINGS: [(Mark, &str); 4] = [
    (Mark::Sound, "works"),
    (Mark::Broken, "fails"),
    (Mark::NotReached, "not reached"),
    (Mark::NotNeeded, "not needed"),
];

impl Screen<'_> {
    pub(super) fn chains(&mut self) {
        let chains = &self.diagnosis.chains;
        let is_needed = |link: &usize| {
            chains
                .iter()
                .any(|chain| chain.marks[*link] != Mark::NotNeeded)
        };
        let links = (0..LINKS.len()).filter(is_needed).collect_vec();
        if links.is_empty() {
            return;
        }
        let titles = links.iter().map(|link| LINKS[*link]).join("  ");
        self.page.blank();
        let Some(room) = self.page.style.width.checked_sub(titles.len() + 4) else {
            return chains.iter().for_each(|chain| self.chain_in_words(chain));
        };
        let widths = chains
            .iter()
            .map(|chain| display_width(&self.page.printable(&chain.label)));
        let width = widths.max().unwrap_or(0).min(room);
        self.page.line(&format!(
            "  {:width$}  {}",
            "",
            self.page.paint(&titles, Tone::Faint)
        ));
        for chain in chains {
            let mut label = self.page.printable(&chain.label);
            // A name is never cut. A long one gets a line of its own.
            if display_width(&label) > width {
                self.page
                    .paragraph(2, &std::mem::take(&mut label), Tone::Plain);
            }
            let cells = links
                .iter()
                .map(|link| self.cell(chain.marks[*link], LINKS[*link].len()))
                .join("  ");
            self.page.line(&format!(
                "  {label}{}  {cells}",
                " ".repeat(width - display_width(&label))
            ));
        }
        let is_shown = |(mark, _): &(Mark, &str)| {
            chains
                .iter()
                .any(|chain| links.iter().any(|link| chain.marks[*link] == *mark))
        };
        let shown = MEANINGS.into_iter().filter(is_shown).collect_vec();
        if shown != MEANINGS[..1] {
            self.key(&shown);
        }
    }

    /// A chain as a sentence, for a terminal that is too narrow for the table.
    fn chain_in_words(&mut self, chain: &Chain) {
        let last = LINKS
            .iter()
            .zip(chain.marks)
            .find(|(_, mark)| matches!(mark, Mark::Broken | Mark::NotReached));
        let state = match last {
            None => "works".into(),
            Some((link, Mark::Broken)) => format!("breaks at {link}"),
            Some(_) => "not run".into(),
        };
        self.page
            .paragraph(2, &format!("{}: {state}", chain.label), Tone::Plain);
    }

    pub(super) fn key(&mut self, meanings: &[(Mark, &str)]) {
        let entries = meanings
            .iter()
            .map(|(mark, meaning)| format!("{} = {meaning}", self.symbol(*mark).0));
        self.page.aside(2, &format!("({})", entries.format(", ")));
    }

    fn symbol(&self, mark: Mark) -> (&'static str, Tone) {
        match mark {
            Mark::Sound => (self.page.symbol("✓", "ok"), Tone::Good),
            Mark::Broken => (self.page.symbol("✗", "NO"), Tone::Bad),
            Mark::NotReached => (self.page.symbol("–", "-"), Tone::Faint),
            Mark::NotNeeded => (self.page.symbol("·", "."), Tone::Faint),
        }
    }

    pub(super) fn cell(&self, mark: Mark, width: usize) -> String {
        let (symbol, tone) = self.symbol(mark);
        let spare = width.saturating_sub(symbol.chars().count());
        format!(
            "{}{}{}",
            " ".repeat(spare / 2),
            self.page.paint(symbol, tone),
            " ".repeat(spare - spare / 2)
        )
    }
}
