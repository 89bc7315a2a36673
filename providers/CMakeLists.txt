# trace_library(PROVIDER [SOURCES FILE...]): builds lib<PROVIDER>trace-rdmav<N>.so.
function(trace_library provider)
  if(NOT ENABLE_LTTNG)
    return()
  endif()
  cmake_parse_arguments(arg "" "" "SOURCES" ${ARGN})
  add_library(${provider}trace MODULE "${PROJECT_SOURCE_DIR}/trace/lttng/provider.c" ${arg_SOURCES})
  target_compile_definitions(${provider}trace PRIVATE "PROVIDER_NAME=\"${provider}\"")
  target_link_libraries(${provider}trace PRIVATE lttng_sink)
  verbs_plugin(${provider}trace "${PROJECT_SOURCE_DIR}/trace/lttng/sink.map" trace)
endfunction()

# A stock provider is a word in STOCK_PROVIDERS, and a folder here only if it has quirks.
set(with_quirks efa hns mlx5 rxe)
foreach(provider ${STOCK_PROVIDERS} generic)
  if(provider IN_LIST with_quirks)
    trace_library(${provider} SOURCES ${provider}/quirks.c)
  else()
    trace_library(${provider})
  endif()
endforeach()

trace_library(rdmacm SOURCES rdmacm/quirks.c)

add_subdirectory(shm)
