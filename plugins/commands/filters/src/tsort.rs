//! `tsort`.

use std::{collections::VecDeque, io::Read};

use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Input, Result, Stdout,
    arguments::one_or_stdin,
    fail,
    report::{Context, print},
    stream::write_line,
    warn,
};

use crate::fields::is_blank;

const HELP: &str = "\
Usage: tsort [FILE]

Reads pairs of words, and prints the words so that the first of each pair precedes the second.";

#[derive(Clone, Default)]
struct Node {
    successors: Vec<usize>,
    /// Only those that have not been printed.
    predecessors: usize,
}

pub(crate) fn main(mut parser: Parser) -> Result<u8> {
    let mut names = Vec::new();
    while let Some(argument) = parser.next()? {
        match argument {
            Long("help") => return print(HELP),
            Value(name) => names.push(name),
            other => return Err(other.unexpected().into()),
        }
    }
    let name = one_or_stdin(names)?;
    let mut text = Vec::new();
    Input::open(&name).and_then(|mut input| input.read_to_end(&mut text)).about(&name)?;
    let mut words: Vec<&[u8]> = text.split(is_blank).filter(|word| !word.is_empty()).collect();
    let (pairs, []) = words.as_chunks::<2>() else { fail!("the input has an odd number of words") };
    let pairs = pairs.to_vec();
    words.sort_unstable();
    words.dedup();

    let mut nodes = vec![Node::default(); words.len()];
    for pair in pairs {
        let [from, to] = pair.map(|word| words.partition_point(|other| *other < word));
        if from != to {
            nodes[from].successors.push(to);
            nodes[to].predecessors += 1;
        }
    }
    let mut ready: VecDeque<_> =
        (0..nodes.len()).filter(|node| nodes[*node].predecessors == 0).collect();
    let mut code = 0;
    loop {
        while let Some(node) = ready.pop_front() {
            write_line(&mut Stdout, words[node], b'\n')?;
            while let Some(successor) = nodes[node].successors.pop() {
                release(&mut nodes, successor, &mut ready);
            }
        }
        let Some(cycle) = find_cycle(&nodes) else { return Ok(code) };
        warn(format_args!("{}: input contains a loop:", name.display()));
        cycle.iter().for_each(|node| warn(String::from_utf8_lossy(words[*node])));
        let (from, to) = (cycle[cycle.len() - 1], cycle[0]);
        if let Some(edge) = nodes[from].successors.iter().rposition(|node| *node == to) {
            nodes[from].successors.remove(edge);
        }
        release(&mut nodes, to, &mut ready);
        code = 1;
    }
}

fn release(nodes: &mut [Node], node: usize, ready: &mut VecDeque<usize>) {
    nodes[node].predecessors -= 1;
    if nodes[node].predecessors == 0 {
        ready.push_back(node);
    }
}

/// Walks backwards from the first node that is left until one comes again. Each node of the result
/// precedes the next one, and the last one precedes the first.
fn find_cycle(nodes: &[Node]) -> Option<Vec<usize>> {
    let mut path = vec![nodes.iter().position(|node| node.predecessors > 0)?];
    loop {
        let last = path[path.len() - 1];
        let mut candidates = (last + 1..nodes.len()).chain(0..last);
        let before = candidates.find(|node| nodes[*node].successors.contains(&last))?;
        if let Some(start) = path.iter().position(|node| *node == before) {
            let mut cycle = path.split_off(start);
            cycle[1..].reverse();
            return Some(cycle);
        }
        path.push(before);
    }
}
