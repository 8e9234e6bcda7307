#pragma once

/// Marks what libkjit.so exports.
#define KJIT_API __attribute__((visibility("default")))
