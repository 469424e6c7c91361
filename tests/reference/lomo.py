"""LOMO and Retinex for one picture, with a loop for each step."""

import colorsys

import numpy as np
from scipy.ndimage import gaussian_filter


def stripes(codes, n_codes):
    height, width = codes.shape
    rows = []
    for top in range(0, height - 9, 5):
        windows = [codes[top : top + 10, left : left + 10] for left in range(0, width - 9, 5)]
        rows.append(np.max([np.bincount(w.ravel(), minlength=n_codes) for w in windows], axis=0))
    return np.concatenate(rows)


def halve(x):
    return (x[::2, ::2] + x[1::2, ::2] + x[::2, 1::2] + x[1::2, 1::2]) / 4


def siltp(grey, radius):
    height, width = grey.shape
    codes = np.zeros(grey.shape, int)
    for r, c in np.ndindex(grey.shape):
        for weight, dr, dc in ((1, 0, 1), (3, -1, 0), (9, 0, -1), (27, 1, 0)):
            row, column = r + dr * radius, c + dc * radius
            other = grey[min(max(row, 0), height - 1), min(max(column, 0), width - 1)]
            digit = 1 if other < 0.7 * grey[r, c] else 2 if other > 1.3 * grey[r, c] else 0
            codes[r, c] += weight * digit
    return codes


def unit(parts):
    block = np.log1p(np.concatenate(parts))
    return block / np.linalg.norm(block)


def lomo(image):
    hsv = np.array([[colorsys.rgb_to_hsv(*pixel) for pixel in row] for row in image / 255])
    bins, colour = np.minimum(np.floor(8 * hsv), 7), []
    grey, texture = np.round(image @ [0.298936, 0.587043, 0.114021]) / 255, {3: [], 5: []}
    for _ in range(3):
        colour.append(stripes((bins @ [1, 8, 64]).astype(int), 512))
        for radius, parts in texture.items():
            parts.append(stripes(siltp(grey, radius), 81))
        bins, grey = np.floor(halve(bins)), halve(grey)
    return np.concatenate([unit(colour), unit(texture[3]), unit(texture[5])])


def retinex(image):
    x = image + 1.0
    blurs = [gaussian_filter(x, (sigma, sigma, 0), mode="nearest") for sigma in (5, 20)]
    R = np.log(x) - np.mean(np.log(blurs), axis=0)
    T = np.clip(127.5 + 127.5 * (R - R.mean()) / (2 * R.std()), 0, 255)
    return np.maximum(image, np.round(np.clip(T * x / x.mean(axis=2, keepdims=True), 0, 255)))
