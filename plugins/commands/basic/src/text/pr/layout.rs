//! Putting lines side by side in a row.

use toolcell_command::{Result, arguments::invalid, fail};

const TAB: usize = 8;

pub(super) struct Layout {
    pub(super) columns: usize,
    /// Whether each column is a file. A row then has one number, and not one for each line.
    pub(super) is_merged: bool,
    /// Whether lines are cut and padded to the width of their column.
    pub(super) is_aligned: bool,
    pub(super) width: usize,
    pub(super) indent: usize,
    pub(super) separator: String,
    /// The number of digits, and what follows them.
    numbering: Option<(usize, char)>,
}

impl Default for Layout {
    fn default() -> Self {
        Self {
            columns: 1,
            is_merged: false,
            is_aligned: true,
            width: 72,
            indent: 0,
            separator: " ".into(),
            numbering: None,
        }
    }
}

impl Layout {
    /// Takes the value of `-n`, such as `:3`.
    pub(super) fn set_numbering(&mut self, text: &str) -> Result<()> {
        let separator = text.chars().next().filter(|first| !first.is_ascii_digit());
        let digits: u8 = match &text[separator.map_or(0, char::len_utf8)..] {
            "" => 5,
            digits => digits.parse().map_err(|_| invalid("value for -n", text))?,
        };
        self.numbering = Some((digits.into(), separator.unwrap_or('\t')));
        Ok(())
    }

    pub(super) fn check_width(&self) -> Result<()> {
        if self.column_width() == 0 {
            fail!("page width too narrow");
        }
        Ok(())
    }

    /// A cell is a line, with what is added to `first_number` to give its number.
    pub(super) fn row(&self, cells: &[(usize, Vec<u8>)], first_number: i64) -> Vec<u8> {
        let number = |place: usize| self.number(first_number + place as i64);
        let mut row = b" ".repeat(self.indent);
        if self.columns == 1 {
            let (place, line) = &cells[0];
            return [&row, number(*place).as_bytes(), line].concat();
        }
        let mut starts = Vec::new();
        for (column, (place, line)) in cells.iter().enumerate() {
            let mut cell = expand_tabs(number(*place).as_bytes());
            if self.is_merged {
                if column == 0 {
                    row.extend(&cell);
                }
                cell.clear();
            }
            if column > 0 {
                row.extend(self.separator.as_bytes());
            }
            starts.push(row.len());
            cell.extend(line);
            if self.is_aligned {
                cell = expand_tabs(&cell);
                cell.resize(self.column_width(), b' ');
                if column + 1 == cells.len() {
                    while cell.pop_if(|last| *last == b' ').is_some() {}
                }
            }
            row.extend(cell);
        }
        if self.is_aligned { compress_spaces(&row, &starts) } else { row }
    }

    fn number(&self, number: i64) -> String {
        let Some((digits, separator)) = self.numbering else { return String::new() };
        let number = format!("{number:digits$}");
        format!("{}{separator}", &number[number.len() - digits..])
    }

    fn column_width(&self) -> usize {
        let number = if self.is_merged { expand_tabs(self.number(0).as_bytes()).len() } else { 0 };
        self.width.saturating_sub(number + (self.columns - 1) * self.separator.len()) / self.columns
    }
}

fn expand_tabs(text: &[u8]) -> Vec<u8> {
    let mut expanded = Vec::new();
    for &byte in text {
        if byte == b'\t' {
            expanded.resize((expanded.len() + 1).next_multiple_of(TAB), b' ');
        } else {
            expanded.push(byte);
        }
    }
    expanded
}

/// Replaces spaces with tabs, where there are two or more. No tab reaches past the start of a cell.
fn compress_spaces(text: &[u8], starts: &[usize]) -> Vec<u8> {
    let mut compressed = Vec::new();
    let mut at = 0;
    while at < text.len() {
        let end = starts.iter().copied().find(|start| *start > at).unwrap_or(text.len());
        let spaces = text[at..end].iter().take_while(|byte| **byte == b' ').count();
        let to_stop = TAB - at % TAB;
        let takes_tab = spaces >= to_stop.max(2);
        compressed.push(if takes_tab { b'\t' } else { text[at] });
        at += if takes_tab { to_stop } else { 1 };
    }
    compressed
}
