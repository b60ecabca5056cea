"""Bytes as polynomials, from which the tables of AES and SM4 are computed."""


def multiply(left: int, right: int, modulus: int) -> int:
    product = 0
    while right:
        if right & 1:
            product ^= left
        left = left << 1 ^ (modulus if left & 0x80 else 0)
        right >>= 1
    return product


def inverses(generator: int, modulus: int) -> list[int]:
    """Of each byte; that of 0 is 0. The powers of `generator` must be all the others."""
    powers = [1]
    for _ in range(254):
        powers.append(multiply(powers[-1], generator, modulus))
    found = [0] * 256
    for exponent, power in enumerate(powers):
        found[power] = powers[-exponent]
    return found


def affine(byte: int, rotations: list[int], constant: int) -> int:
    """The sum of the constant and of the byte rotated left by each amount."""
    for by in rotations:
        constant ^= (byte << by | byte >> 8 - by) & 0xFF
    return constant
