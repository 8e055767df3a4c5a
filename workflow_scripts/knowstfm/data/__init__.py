"""The papers' data sets: fetching and preparing them."""
