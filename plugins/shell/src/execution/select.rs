//! `select`.

use std::rc::Rc;

use crate::{
    builtins,
    state::Shell,
    syntax::{Command, Iteration},
    text::{self, Bytes, join},
    unwind::Result,
};

const TAB_WIDTH: usize = 8;

impl Shell {
    #[inline(never)]
    pub(super) fn run_select(
        &mut self,
        command: &Rc<Command>,
        iteration: &Iteration,
    ) -> Result<u8> {
        let mut has_input = true;
        let result = self.loop_variable(iteration).and_then(|name| {
            self.announce_heading(command)?;
            let values = self.expand_words(&iteration.words)?;
            let mut shows_menu = true;
            self.run_loop(&iteration.body, &mut |shell| {
                if values.is_empty() {
                    return Ok(false);
                }
                let choice = shell.ask(&values, std::mem::take(&mut shows_menu))?;
                has_input = choice.is_some();
                choice.map_or(Ok(false), |value| shell.set(name, value).map(|()| true))
            })
        });
        self.recover("", result.map(|status| if has_input { status } else { 1 }))
    }

    /// Reads the answer to a `select`. Returns `None` at the end of the input.
    fn ask(&mut self, values: &[Bytes], mut shows_menu: bool) -> Result<Option<Bytes>> {
        loop {
            if shows_menu {
                self.write_stderr(&self.menu(values));
            }
            self.write_stderr(&self.scalar("PS3").unwrap_or_else(|| join!("#? ").into()));
            if builtins::read(self, &[])? != 0 {
                return self.print(b"\n").map(|()| None);
            }
            let reply = self.scalar("REPLY").unwrap_or_default();
            if !reply.is_empty() {
                let index =
                    text::integer(&reply).and_then(|n| usize::try_from(n).ok()?.checked_sub(1));
                return Ok(Some(
                    index.and_then(|index| values.get(index)).cloned().unwrap_or_default(),
                ));
            }
            shows_menu = true;
        }
    }

    /// The numbered values, in as many columns as fit, unless they would all be on one line.
    fn menu(&self, values: &[Bytes]) -> Bytes {
        let width_of = |value: &Bytes| self.encoding().length(value);
        let digits = |number: usize| number.to_string().len();
        let line_width = self.scalar("COLUMNS").and_then(|columns| text::digits(&columns));
        let line_width = line_width.filter(|width| *width > 0).unwrap_or(80) as usize;
        let column_width =
            digits(values.len()) + values.iter().map(width_of).max().unwrap_or(0) + 4;
        let rows = match values.len().div_ceil((line_width / column_width).max(1)) {
            1 => values.len(),
            rows => rows,
        };
        let mut menu = Bytes::new();
        for row in 0..rows {
            let mut at = 0;
            for (column, index) in (row..values.len()).step_by(rows).enumerate() {
                let start = column * column_width;
                while at < start {
                    let takes_tab = start / TAB_WIDTH > at / TAB_WIDTH;
                    menu.push(if takes_tab { b'\t' } else { b' ' });
                    at += if takes_tab { TAB_WIDTH - at % TAB_WIDTH } else { 1 };
                }
                let places = digits(if column == 0 { rows } else { values.len() });
                let label = format!("{:places$}) ", index + 1);
                at += label.len() + width_of(&values[index]);
                menu.extend(join!(label, values[index]));
            }
            menu.push(b'\n');
        }
        menu
    }
}
