// Shows `rigscale-machine` documents. A malformed one throws std::invalid_argument.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "reports/formats/table.h"
#include "reports/result/field.h"
#include "reports/result/result.h"

namespace rigscale::reports {

// Its host name, or failing that its processor.
std::string machine_name(const Field& machine);

// What is not known is left out, or says so where its absence could mislead.
NamedTexts hardware_facts(const Field& machine);
NamedTexts system_facts(const Field& machine);

struct TitledTable {
  std::string title;
  Table table;
};

// Every measurement; none for a machine that was only described.
std::vector<TitledTable> measurement_tables(const Field& machine);

// Each measurement that is missing, and why.
NamedTexts unmeasured(const Field& machine);

std::string machine_text(const Field& machine);
std::string machine_markdown(const Field& machine);

// One offline page, with the machines one after another.
std::string machine_html(std::span<const Field> machines);

}  // namespace rigscale::reports
