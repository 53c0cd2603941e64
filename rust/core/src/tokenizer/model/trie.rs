//! A double-array trie of tokens: one step down is one addition and one comparison.

use crate::vocab::NO_ID;

const FREE: u32 = u32::MAX;
/// How many free places are tried for a node's children before they go to the end of the array.
const TRIES: usize = 64;

#[derive(Clone, Copy)]
pub struct Node {
    parent: u32,
    /// The child for a byte is at `base + byte`.
    base: u32,
    /// The id of the token that ends here, or `NO_ID`.
    pub id: u32,
}

pub struct Trie {
    nodes: Vec<Node>,
}

impl Trie {
    pub const ROOT: u32 = 0;

    /// Of equal tokens, the one with the highest id counts.
    pub fn new<'a>(tokens: impl Iterator<Item = (&'a str, u32)>) -> Trie {
        const UNUSED: Node = Node { parent: FREE, base: 0, id: NO_ID };
        let mut tokens: Vec<_> =
            tokens.map(|(token, id)| (token.as_bytes(), id)).filter(|(token, _)| !token.is_empty()).collect();
        tokens.sort_unstable();
        let mut nodes = vec![Node { parent: FREE - 1, ..UNUSED }];
        let (mut first_free, mut children) = (1, Vec::new());
        // Depth first, so that the rest of a rare token lies in a few cache lines.
        let mut pending = vec![(0, 0, &tokens[..])];
        while let Some((node, depth, tokens)) = pending.pop() {
            let (ended, longer) = tokens.split_at(tokens.partition_point(|(token, _)| token.len() == depth));
            nodes[node].id = ended.last().map_or(NO_ID, |&(_, id)| id);
            children.clear();
            children.extend(
                longer
                    .chunk_by(|a, b| a.0[depth] == b.0[depth])
                    .map(|group| (usize::from(group[0].0[depth]), group)),
            );
            let (Some(&(lowest, _)), Some(&(highest, _))) = (children.first(), children.last()) else {
                continue;
            };

            let is_free = |at: usize| nodes.get(at).is_none_or(|node| node.parent == FREE);
            first_free = (first_free.max(nodes.len().saturating_sub(1024))..)
                .find(|&at| is_free(at))
                .expect("every place past the end is free");
            let bases =
                (first_free.max(lowest)..).filter(|&at| is_free(at)).take(TRIES).map(|at| at - lowest);
            let fits = |base: &usize| children.iter().all(|(byte, _)| is_free(base + byte));
            let base = bases.into_iter().find(fits).unwrap_or(nodes.len().saturating_sub(lowest));
            nodes.resize(nodes.len().max(base + highest + 1), UNUSED);
            nodes[node].base = base as u32;
            for &(byte, group) in &children {
                nodes[base + byte].parent = node as u32;
                pending.push((base + byte, depth + 1, group));
            }
        }
        Trie { nodes }
    }

    /// The node that `text` leads to from `from`.
    pub fn walk(&self, from: u32, text: &str) -> Option<u32> {
        text.bytes().try_fold(from, |node, byte| {
            let child = self.nodes[node as usize].base + u32::from(byte);
            self.nodes.get(child as usize).filter(|found| found.parent == node).map(|_| child)
        })
    }

    /// Visits the length and the id of each token that `text` starts with, the shortest first.
    #[inline(always)]
    pub fn each_prefix(&self, from: u32, text: &[u8], mut visit: impl FnMut(usize, u32)) {
        let (mut node, mut base) = (from, self.nodes[from as usize].base);
        for (&byte, length) in text.iter().zip(1..) {
            let child = base + u32::from(byte);
            let Some(found) = self.nodes.get(child as usize).filter(|found| found.parent == node) else {
                return;
            };
            (node, base) = (child, found.base);
            if found.id != NO_ID {
                visit(length, found.id);
            }
        }
    }
}
