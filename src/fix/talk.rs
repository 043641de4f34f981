//! What `fix` and `undo` say, and how they ask for consent.

use std::io::IsTerminal;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use anyhow::bail;

use crate::files;
use crate::report::{Page, Style, Tone};

pub struct Talk<'a> {
    pub style: &'a Style,
    /// `--yes` was given.
    is_agreed: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Consent {
    /// A person said yes, and can answer further questions.
    Given,
    Unattended,
    /// The fix needs a person's consent, and there is no terminal.
    Skipped,
    Refused,
}

/// Ctrl-C ends `fix` at once, except between two steps of one fix, which it would leave half done.
pub struct CtrlC {
    is_fatal: Arc<AtomicBool>,
    was_pressed: Arc<AtomicBool>,
}

impl CtrlC {
    pub fn watch() -> std::io::Result<Self> {
        let (is_fatal, was_pressed) = (Arc::new(AtomicBool::new(true)), Arc::default());
        signal_hook::flag::register_conditional_default(libc::SIGINT, Arc::clone(&is_fatal))?;
        signal_hook::flag::register(libc::SIGINT, Arc::clone(&was_pressed))?;
        Ok(Self {
            is_fatal,
            was_pressed,
        })
    }

    pub fn hold(&self, is_held: bool) {
        self.is_fatal.store(!is_held, SeqCst);
    }

    pub fn was_pressed(&self) -> bool {
        self.was_pressed.load(SeqCst)
    }
}

impl<'a> Talk<'a> {
    pub fn new(style: &'a Style, is_agreed: bool) -> Self {
        Self { style, is_agreed }
    }

    pub fn print(&self, text: &str) -> anyhow::Result<()> {
        files::write(None, text)
    }

    pub fn say(&self, text: &str, tone: Tone) -> anyhow::Result<()> {
        let mut page = Page::new(self.style);
        page.paragraph(0, text, tone);
        self.print(&format!("\n{}", page.finish()))
    }

    /// Commands for the user to type, if there are any.
    pub fn commands(&self, lead: &str, tone: Tone, commands: &[String]) -> anyhow::Result<()> {
        if commands.is_empty() {
            return Ok(());
        }
        self.say(lead, tone)?;
        let mut page = Page::new(self.style);
        for command in commands {
            page.command(4, command);
        }
        self.print(&format!("\n{}", page.finish()))
    }

    /// `needs_a_person` says why `--yes` does not cover it.
    pub fn ask(&self, question: &str, needs_a_person: Option<String>) -> anyhow::Result<Consent> {
        // A question that goes into a file would wait unseen.
        let has_terminal = std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
        match (self.is_agreed, needs_a_person, has_terminal) {
            (true, None, _) => return Ok(Consent::Unattended),
            (true, Some(why), false) => {
                self.say(
                    &format!("Not applied: {why}, so it needs a person at a terminal."),
                    Tone::Caution,
                )?;
                return Ok(Consent::Skipped);
            }
            (false, _, false) => {
                bail!(
                    "cannot ask you without a terminal. Add --yes to go ahead, or --dry-run to preview"
                )
            }
            (_, Some(why), true) => self.say(&format!("Take care: {why}."), Tone::Caution)?,
            (_, None, true) => {}
        }
        let question = Page::new(self.style).printable(question);
        std::io::Write::write_all(
            &mut std::io::stderr(),
            format!("\n{question} [y/N] ").as_bytes(),
        )?;
        let mut answer = String::new();
        let _ = std::io::stdin().read_line(&mut answer);
        let is_yes = ["y", "yes"].contains(&answer.trim().to_lowercase().as_str());
        Ok(if is_yes {
            Consent::Given
        } else {
            Consent::Refused
        })
    }
}
