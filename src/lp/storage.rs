//! Sparse vectors and matrices, in the forms that the simplex method works on.

/// An index and its value.
pub type Entry = (u32, f64);

const WORD: usize = u64::BITS as usize;

/// A vector with a mark on each place that may hold something, so that a pass skips 64 zeros at a time.
#[derive(Clone, Default)]
pub struct Scattered {
    pub values: Vec<f64>,
    marks: Vec<u64>,
}

impl Scattered {
    /// Becomes so many zeros.
    pub fn reset(&mut self, length: usize) {
        for (word, marks) in self.marks.iter_mut().enumerate() {
            if std::mem::take(marks) != 0 {
                self.values[WORD * word..][..WORD].fill(0.0);
            }
        }
        self.values.resize(length.next_multiple_of(WORD), 0.0);
        self.marks.resize(length.div_ceil(WORD), 0);
    }

    #[inline(always)]
    pub fn add(&mut self, i: usize, value: f64) {
        self.values[i] += value;
        self.marks[i / WORD] |= 1 << (i % WORD);
    }

    #[inline(always)]
    pub fn set(&mut self, i: usize, value: f64) {
        self.values[i] = value;
        self.marks[i / WORD] |= 1 << (i % WORD);
    }

    #[inline(always)]
    pub fn remove(&mut self, i: usize) {
        self.values[i] = 0.0;
        self.marks[i / WORD] &= !(1 << (i % WORD));
    }

    /// Marks take longer than the arithmetic. If many entries are to come, leave them out and call [`Self::mark_all`].
    #[inline(always)]
    pub fn add_multiple<const MARKS: bool>(&mut self, factor: f64, entries: &[Entry]) {
        let values = &mut self.values[..];
        let marks = &mut self.marks[..];
        for &(i, entry) in entries {
            values[i as usize] += factor * entry;
            if MARKS {
                marks[i as usize / WORD] |= 1 << (i as usize % WORD);
            }
        }
    }

    /// Marks just the places that are not zero.
    pub fn mark_all(&mut self) {
        for (marks, values) in self.marks.iter_mut().zip(self.values.as_chunks::<WORD>().0) {
            let byte = |values: &[f64; 8]| (0..8).fold(0, |byte, k| byte | u8::from(values[k] != 0.0) << k);
            *marks = u64::from_le_bytes(std::array::from_fn(|k| byte(&values.as_chunks::<8>().0[k])));
        }
    }

    /// Four sums are kept, so that no addition waits for the last.
    #[inline(always)]
    pub fn dot(&self, entries: &[Entry]) -> f64 {
        let product = |&(i, entry): &Entry| entry * self.values[i as usize];
        let (chunks, rest) = entries.as_chunks::<4>();
        let mut sums = [rest.iter().map(product).sum(), 0.0, 0.0, 0.0];
        for chunk in chunks {
            (0..4).for_each(|k| sums[k] += product(&chunk[k]));
        }
        (sums[0] + sums[1]) + (sums[2] + sums[3])
    }

    pub fn count(&self) -> usize {
        self.marks.iter().map(|marks| marks.count_ones() as usize).sum()
    }

    /// The marked places in ascending order, with their values.
    #[inline(always)]
    pub fn entries(&self) -> Entries<'_> {
        Entries { vector: self, word: 0, marks: self.marks.first().copied().unwrap_or(0) }
    }

    /// The first marked place from `start` on.
    #[inline(always)]
    pub fn first_from(&self, start: usize) -> Option<usize> {
        let mut word = start / WORD;
        let mut marks = self.marks.get(word)? & (!0 << (start % WORD));
        while marks == 0 {
            word += 1;
            marks = *self.marks.get(word)?;
        }
        Some(WORD * word + marks.trailing_zeros() as usize)
    }

    /// The last marked place before `end`.
    #[inline(always)]
    pub fn last_before(&self, end: usize) -> Option<usize> {
        let last = end.checked_sub(1)?;
        let mut word = last / WORD;
        let mut marks = self.marks[word] & (!0 >> (WORD - 1 - last % WORD));
        while marks == 0 {
            word = word.checked_sub(1)?;
            marks = self.marks[word];
        }
        Some(WORD * word + marks.ilog2() as usize)
    }
}

pub struct Entries<'a> {
    vector: &'a Scattered,
    word: usize,
    /// The marks of that word that have not been visited.
    marks: u64,
}

impl Iterator for Entries<'_> {
    type Item = (usize, f64);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        while self.marks == 0 {
            self.word += 1;
            self.marks = *self.vector.marks.get(self.word)?;
        }
        let i = WORD * self.word + self.marks.trailing_zeros() as usize;
        self.marks &= self.marks - 1;
        Some((i, self.vector.values[i]))
    }
}

/// The rows or the columns of a sparse matrix, one after another.
#[derive(Clone)]
pub struct Lines {
    /// Where each line begins, and last where the line that is being written does.
    starts: Vec<u32>,
    pub entries: Vec<Entry>,
}

impl Default for Lines {
    fn default() -> Self {
        Self { starts: vec![0], entries: Vec::new() }
    }
}

impl Lines {
    pub fn with_capacity(lines: usize, entries: usize) -> Self {
        let mut starts = Vec::with_capacity(lines + 1);
        starts.push(0);
        Self { starts, entries: Vec::with_capacity(entries) }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline(always)]
    pub fn line(&self, k: usize) -> &[Entry] {
        &self.entries[self.starts[k] as usize..self.starts[k + 1] as usize]
    }

    /// Makes a line of the entries that were pushed since the last one.
    #[inline(always)]
    pub fn end_line(&mut self) {
        self.starts.push(self.entries.len() as u32);
    }

    pub fn truncate(&mut self, lines: usize) {
        self.starts.truncate(lines + 1);
        self.entries.truncate(self.starts[lines] as usize);
    }

    /// The same matrix by its `count` lines in the other direction.
    pub fn transposed(&self, count: usize) -> Self {
        let mut starts = vec![0; count + 2];
        self.entries.iter().for_each(|&(i, _)| starts[i as usize + 2] += 1);
        (2..count + 2).for_each(|i| starts[i] += starts[i - 1]);
        let mut entries = vec![(0, 0.0); self.entries.len()];
        for k in 0..self.len() {
            for &(i, value) in self.line(k) {
                let next = &mut starts[i as usize + 1];
                entries[*next as usize] = (k as u32, value);
                *next += 1;
            }
        }
        starts.pop();
        Self { starts, entries }
    }
}
