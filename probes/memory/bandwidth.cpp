#include "probes/memory/bandwidth.h"

#include "probes/memory/streams.h"

namespace rigscale::probes {

Maybe<Bandwidth> measure_bandwidth(const Topology& topology, const Placement& placement,
                                   int threads, const MemoryPolicy& policy,
                                   std::chrono::milliseconds time_per_kernel) {
  const Maybe<StreamRates> rates =
      measure_streams(topology, placement, threads, policy,
                      {{Stream::kRead, Stream::kTriad, Stream::kUpdate}, time_per_kernel});
  if (!rates) return rates.unavailable();
  const auto gb_s = [&](Stream loop) { return rates->gb_s.at(loop).value; };
  return Bandwidth{gb_s(Stream::kRead), gb_s(Stream::kTriad), gb_s(Stream::kUpdate),
                   rates->working_set_bytes};
}

}  // namespace rigscale::probes
