// What stands just before every source. See own_names.hpp for the mirrors.

namespace kjit_mirror_of_kjit {}
namespace kjit_mirror_of_kjit_library {}
namespace kjit_mirror_of_std {}

using namespace kjit_library;
