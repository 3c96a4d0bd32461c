add_subdirectory(Builders)
add_subdirectory(Expansions)
add_subdirectory(IR)
add_subdirectory(Transforms)
