//! Small algorithms on slices and vectors, as a crate with overflow checks would have them.
#![no_main]

use std::hint::black_box;

struct Random(u32);

impl Random {
    fn next(&mut self) -> u32 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 17;
        self.0 ^= self.0 << 5;
        self.0
    }
}

#[inline(never)]
fn multiply(c: &mut [f32], a: &[f32], b: &[f32], n: usize) {
    for i in 0..n {
        for j in 0..n {
            let mut sum = 0.0;
            for k in 0..n {
                sum += a[i * n + k] * b[k * n + j];
            }
            c[i * n + j] = sum;
        }
    }
}

#[inline(never)]
fn edit_distance(a: &[u8], b: &[u8], row: &mut [usize]) -> usize {
    for j in 0..=b.len() {
        row[j] = j;
    }
    for (i, &x) in a.iter().enumerate() {
        let mut diagonal = row[0];
        row[0] = i + 1;
        for (j, &y) in b.iter().enumerate() {
            let best = (diagonal + usize::from(x != y)).min(row[j].min(row[j + 1]) + 1);
            diagonal = row[j + 1];
            row[j + 1] = best;
        }
    }
    row[b.len()]
}

#[inline(never)]
fn insertion_sort(values: &mut [u32]) {
    for i in 1..values.len() {
        let mut j = i;
        while j > 0 && values[j - 1] > values[j] {
            values.swap(j - 1, j);
            j -= 1;
        }
    }
}

#[inline(never)]
fn lower_bound(values: &[u32], key: u32) -> usize {
    let (mut low, mut high) = (0, values.len());
    while low < high {
        let middle = low + (high - low) / 2;
        if values[middle] < key {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    low
}

#[inline(never)]
fn blur(out: &mut [u8], picture: &[u8], width: usize, height: usize) {
    for y in 1..height - 1 {
        for x in 1..width - 1 {
            let at = y * width + x;
            let sum = u32::from(picture[at - 1])
                + u32::from(picture[at + 1])
                + u32::from(picture[at - width])
                + u32::from(picture[at + width]);
            out[at] = (sum / 4) as u8;
        }
    }
}

#[inline(never)]
fn count_primes(composite: &mut [bool]) -> u32 {
    let mut primes = 0;
    for i in 2..composite.len() {
        if !composite[i] {
            primes += 1;
            let mut j = 2 * i;
            while j < composite.len() {
                composite[j] = true;
                j += i;
            }
        }
    }
    primes
}

#[inline(never)]
fn squeeze(bytes: &mut [u8]) -> usize {
    let mut kept = 0;
    for i in 0..bytes.len() {
        if bytes[i] & 3 != 0 {
            bytes[kept] = bytes[i];
            kept += 1;
        }
    }
    kept
}

#[inline(never)]
fn reverse(bytes: &mut [u8]) {
    let n = bytes.len();
    for i in 0..n / 2 {
        bytes.swap(i, n - 1 - i);
    }
}

#[inline(never)]
fn checksum(bytes: &[u8]) -> u32 {
    let (mut low, mut high) = (1, 0);
    let mut i = 0;
    while i + 2 <= bytes.len() {
        low = (low + u32::from(bytes[i]) + u32::from(bytes[i + 1])) % 65521;
        high = (high + low) % 65521;
        i += 2;
    }
    high << 16 | low
}

#[inline(never)]
fn merge(out: &mut Vec<u32>, a: &[u32], b: &[u32]) {
    let (mut i, mut j) = (0, 0);
    while i < a.len() && j < b.len() {
        if a[i] <= b[j] {
            out[i + j] = a[i];
            i += 1;
        } else {
            out[i + j] = b[j];
            j += 1;
        }
    }
}

extern "C" {
    fn printf(format: *const u8, ...) -> i32;
}

#[no_mangle]
pub extern "C" fn main() -> i32 {
    let mut random = Random(2463534242);
    let mut bytes: Vec<u8> = (0..black_box(40000)).map(|_| random.next() as u8).collect();
    let mut words: Vec<u32> = (0..black_box(500)).map(|_| random.next()).collect();
    let floats: Vec<f32> = bytes.iter().map(|&byte| f32::from(byte)).collect();
    let (mut product, mut smooth) = (floats.clone(), bytes.clone());
    let mut merged = vec![0; 2 * words.len()];
    multiply(&mut product, &floats, black_box(&floats), black_box(32));
    let (left, right) = black_box((&bytes[..200], &bytes[200..400]));
    let mut sum = edit_distance(left, right, black_box(&mut vec![0; 201]));
    insertion_sort(&mut words);
    for _ in 0..4000 {
        sum += lower_bound(&words, random.next());
    }
    for _ in 0..40 {
        merge(&mut merged, &words, black_box(&words));
    }
    blur(&mut smooth, &bytes, black_box(200), black_box(100));
    sum += count_primes(&mut vec![false; black_box(30000)]) as usize;
    sum += squeeze(&mut bytes);
    reverse(&mut bytes);
    sum += (checksum(&bytes) ^ checksum(&smooth) ^ merged[700] ^ product[99] as u32) as usize;
    unsafe { printf(b"%zu\n\0".as_ptr(), sum) };
    0
}
