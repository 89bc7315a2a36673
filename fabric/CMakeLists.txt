pkg_check_modules(IBMAD REQUIRED IMPORTED_TARGET libibmad libibumad)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(fabric STATIC ${sources})
target_link_libraries(fabric PUBLIC util PkgConfig::IBMAD PkgConfig::JSONC)
