//! The shell's table of descriptors.

use toolcell_os::Descriptor;

use crate::text;

#[derive(Clone, Default)]
pub(crate) struct Descriptors {
    open: Vec<(u32, Descriptor)>,
    /// Those of process substitutions, which are closed when their command has ended.
    substitutions: Vec<u32>,
    /// The shell's ends of a coprocess's pipes, which other processes don't inherit.
    private: Vec<u32>,
}

impl Descriptors {
    /// Takes over the descriptors that the process has been started with.
    pub(crate) fn inherit() -> Self {
        Self { open: Descriptor::take_inherited(), ..Self::default() }
    }

    pub(crate) fn get(&self, number: u32) -> Option<&Descriptor> {
        self.open.iter().find(|(own, _)| *own == number).map(|(_, descriptor)| descriptor)
    }

    /// Opens or closes a number, and returns what it has meant before.
    pub(crate) fn replace(
        &mut self,
        number: u32,
        descriptor: Option<Descriptor>,
    ) -> Option<Descriptor> {
        let at = self.open.iter().position(|(own, _)| *own == number);
        let old = at.map(|at| self.open.swap_remove(at).1);
        self.open.extend(descriptor.map(|descriptor| (number, descriptor)));
        self.private.retain(|private| *private != number);
        old
    }

    /// Gives a descriptor the lowest free number from 10 on.
    pub(crate) fn add(&mut self, descriptor: Descriptor) -> u32 {
        self.add_at_first_of(10..u32::MAX, descriptor)
    }

    pub(crate) fn add_private(&mut self, descriptor: Descriptor) -> u32 {
        let number = self.add_high(descriptor);
        self.private.push(number);
        number
    }

    /// Closes a number, unless the script has given it another meaning.
    pub(crate) fn close_private(&mut self, number: u32) {
        if self.private.contains(&number) {
            self.replace(number, None);
        }
    }

    pub(crate) fn add_substitution(&mut self, descriptor: Descriptor) -> u32 {
        let number = self.add_high(descriptor);
        self.substitutions.push(number);
        number
    }

    /// Counts down from 63, away from the numbers that scripts choose.
    pub(crate) fn add_high(&mut self, descriptor: Descriptor) -> u32 {
        self.add_at_first_of((10..64).rev().chain(64..u32::MAX), descriptor)
    }

    fn add_at_first_of(&mut self, mut numbers: impl Iterator<Item = u32>, new: Descriptor) -> u32 {
        let number = numbers.find(|number| self.get(*number).is_none()).unwrap_or(u32::MAX);
        self.open.push((number, new));
        number
    }

    pub(crate) fn substitution_count(&self) -> usize {
        self.substitutions.len()
    }

    /// Closes all but the first `kept` process substitutions.
    pub(crate) fn close_substitutions(&mut self, kept: usize) {
        while self.substitutions.len() > kept
            && let Some(number) = self.substitutions.pop()
        {
            self.replace(number, None);
        }
    }

    /// The table of a new process.
    pub(crate) fn for_child(&self) -> Vec<(u32, Descriptor)> {
        self.open.iter().filter(|(number, _)| !self.private.contains(number)).cloned().collect()
    }

    /// The number that a path such as `/dev/fd/3` or `/dev/stdin` stands for.
    pub(crate) fn number_of_path(path: &[u8]) -> Option<u32> {
        match path.strip_prefix(b"/dev/")? {
            b"stdin" => Some(0),
            b"stdout" => Some(1),
            b"stderr" => Some(2),
            other => text::digits(other.strip_prefix(b"fd/")?),
        }
    }
}
