//! Splitting strings into arrays, and sorting arrays.

use std::{cmp::Ordering, ops::Range};

use toolcell_command::{Error, Result};

use super::{Machine, machine::Stop};
use crate::{
    compile::Special,
    fields::Splitter,
    text::Text,
    value::{Array, Entry, Key, Order, Value, merge_sort},
};

impl Machine<'_> {
    /// `split`, or `patsplit` if the pattern `is_content`.
    pub(super) fn split(
        &mut self,
        arguments: [Option<Value>; 4],
        is_content: bool,
    ) -> Result<Value> {
        let [text, parts, pattern, separators] = arguments;
        let text = self.text(&text.unwrap_or_default());
        let default = if is_content { Special::Fpat } else { Special::Fs };
        let pattern = pattern.unwrap_or_else(|| self.get(default).clone());
        let splitter = if is_content {
            Splitter::Content(self.matcher(&pattern)?)
        } else {
            self.splitter(&pattern, false)?
        };
        let mut spans = Vec::with_capacity(16);
        splitter.split(&text, &mut spans, usize::MAX);

        // The parts share the string's buffer, which should not be a whole block of input.
        let text = text.compact();
        if let Some(Value::Array(parts)) = parts {
            parts.fill(spans.iter().map(|span| Value::Input(text.slice(span.clone()))));
        }
        if let Some(Value::Array(separators)) = separators {
            fill_separators(&separators, &text, &spans, is_content);
        }
        Ok(spans.len().into())
    }

    /// `asort`, or `asorti` if it is `of_indices`.
    pub(super) fn asort(
        &mut self,
        [source, destination, order]: [Option<Value>; 3],
        of_indices: bool,
    ) -> Result<Value, Stop> {
        let Some(Value::Array(source)) = source else { unreachable!("the compiler has checked") };
        let order = match order.map(|order| self.text(&order)) {
            Some(order) if !order.is_empty() => order,
            _ => if of_indices { "@ind_str_asc" } else { "@val_type_asc" }.into(),
        };
        let entries = self.sorted_entries(&source, &order)?;
        let count = entries.len();
        let sorted = entries.into_iter().map(|it| if of_indices { it.index } else { it.value });
        destination.as_ref().and_then(Value::as_array).unwrap_or(&source).fill(sorted);
        Ok(count.into())
    }

    pub(super) fn start_iteration(&mut self) -> Result<(), Stop> {
        let array = self.pop_array();
        let order = self.get_element(Special::Procinfo, "sorted_in").unwrap_or_default();
        let keys = if order.is_empty() {
            array.keys()
        } else {
            let entries = self.sorted_entries(&array, &order)?;
            entries.iter().map(|entry| self.text(&entry.index).into()).collect()
        };
        // gawk compares the subscripts as numbers if all are integers, and programs rely on it.
        let are_numbers = !order.starts_with(b"@ind_str")
            && keys.iter().all(|key| matches!(key, Key::Integer(_)));
        let subscript = |key| match key {
            Key::Integer(value) if are_numbers => Value::Number(value.into()),
            other => Value::String(other.into_text()),
        };
        let subscripts: Vec<_> = keys.into_iter().map(subscript).collect();
        self.iterations.push(subscripts.into_iter());
        Ok(())
    }

    /// The `order` is the name of one of gawk's, or of a function of the program.
    fn sorted_entries(&mut self, array: &Array, order: &Text) -> Result<Vec<Entry>, Stop> {
        let entry = |key: Key| {
            let value = array.get(&key).unwrap_or_default();
            Entry { index: Value::String(key.into_text()), value }
        };
        let mut entries: Vec<Entry> = array.keys().into_iter().map(entry).collect();
        let is_named = |name: &String| name.as_bytes() == &**order;
        if let Some(function) = self.code.functions.iter().position(|it| is_named(&it.name)) {
            return merge_sort(entries, &mut |pair| self.call_comparison(function, pair));
        }
        if let Some(order) = Order::named(order) {
            let format = &self.settings.conversion_format;
            entries.sort_by(|a, b| order.compare([a, b], format, self.settings.ignore_case));
        } else if **order != *b"@unsorted" {
            return Err(Error::new(format_args!("the sort order `{order}' is not defined")).into());
        }
        Ok(entries)
    }

    fn call_comparison(&mut self, function: usize, [a, b]: [&Entry; 2]) -> Result<Ordering, Stop> {
        let arguments = [&a.index, &a.value, &b.index, &b.value];
        let count = self.code.functions[function].parameters.len().min(arguments.len());
        self.stack.extend(arguments.into_iter().take(count).cloned());
        let start = self.enter(function, count, None)?;
        self.execute_nested(start)?;
        Ok(self.pop().number().partial_cmp(&0.0).unwrap_or(Ordering::Equal))
    }
}

/// Element N is what follows field N, and element 0 what precedes the first.
fn fill_separators(separators: &Array, text: &Text, fields: &[Range<usize>], keeps_ends: bool) {
    separators.clear();
    for index in 0..=fields.len() {
        let start = index.checked_sub(1).map_or(0, |previous| fields[previous].end);
        let end = fields.get(index).map_or(text.len(), |next| next.start);
        let is_between_fields = 0 < index && index < fields.len();
        if start < end || is_between_fields || (keeps_ends && !text.is_empty()) {
            separators.insert(index, Value::Input(text.slice(start..end)));
        }
    }
}
