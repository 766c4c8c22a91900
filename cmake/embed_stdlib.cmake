# Writes OUTPUT, a C++ file that holds the text of every module in the folder INPUT.
file(GLOB modules "${INPUT}/*.gyre")
set(rows "")
foreach(path IN LISTS modules)
  get_filename_component(name "${path}" NAME_WE)
  file(READ "${path}" text)
  string(APPEND rows "      {\"std.${name}\", R\"gyre(${text})gyre\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"lang/stdlib.hpp\"

std::span<const gyre::StandardModule> gyre::standard_modules() {
  static constexpr StandardModule modules[] = {
${rows}  };
  return modules;
}
")
