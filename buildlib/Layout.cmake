# Where things are built and installed, and how a library for other people's processes is linked.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

# Providers, the loader and the trace libraries: libibverbs' folder of plug-ins.
set(PROVIDER_DIR "${CMAKE_INSTALL_LIBDIR}/libibverbs")
# Our own private libraries and helper programs.
set(PRIVATE_DIR "${CMAKE_INSTALL_LIBDIR}/ibverbs-trace")
set(PROVIDER_SUFFIX "-rdmav${IBVERBS_PABI}.so")

set(STOCK_PROVIDERS bnxt_re cxgb4 efa erdma hfi1verbs hns ionic ipathverbs irdma mana mlx4 mlx5
  mthca ocrdma qedr rxe siw vmw_pvrdma)

file(RELATIVE_PATH BIN_TO_LIBDIR "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
list(JOIN STOCK_PROVIDERS " " STOCK_PROVIDER_WORDS)
configure_file("${PROJECT_SOURCE_DIR}/buildlib/config.h.in" "${PROJECT_BINARY_DIR}/include/config.h")

# guest_library(TARGET MAP): TARGET is loaded into other people's programs. It exports only what
# the version script MAP lists, resolves everything at load time and is never unloaded.
function(guest_library target map)
  target_link_options(${target} PRIVATE "LINKER:--version-script=${map}" LINKER:-z,now
    LINKER:-z,relro LINKER:-z,nodelete)
  if(NOT SANITIZE)
    target_link_options(${target} PRIVATE LINKER:-z,defs)
  endif()
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${map}")
endfunction()

# verbs_plugin(TARGET MAP COMPONENT): a guest library named lib<TARGET>-rdmav<N>.so.
function(verbs_plugin target map component)
  guest_library(${target} "${map}")
  set_target_properties(${target} PROPERTIES SUFFIX "${PROVIDER_SUFFIX}")
  install(TARGETS ${target} LIBRARY DESTINATION "${PROVIDER_DIR}" COMPONENT ${component})
endfunction()
