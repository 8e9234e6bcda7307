#pragma once

// The stand-ins declare what they take from libcu++ in __kjit_names. `std::name` looks there only
// if std itself has no such name, so a source's own declaration for bare NVRTC wins with no clash.
//
// Two kinds of name are declared in std itself: the functions that sources overload, as one
// overload would hide all of ours, and the templates that they partially specialise.
//
// A name is declared only from the standard that added it, so that `using namespace std;` leaves a
// source's own names alone. It is spelled whole, as kjit searches the stand-ins for it.
namespace __kjit_names {}
namespace std {
using namespace ::__kjit_names;
}
