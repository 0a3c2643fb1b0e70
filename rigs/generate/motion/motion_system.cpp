#include "rigs/generate/motion/motion_system.h"

#include <algorithm>
#include <map>

#include "engine/nodes/motion/motion.h"
#include "rigs/generate/motion/helper_rig.h"
#include "rigs/generate/motion/skeleton.h"

namespace rigscale {
namespace {

bool in_hand(const Influence& influence) { return influence.part.starts_with("hand"); }

// A joint's share of the helper nodes. As in production, the face has the most and fingers few.
int helper_share(const Influence& influence) {
  if (influence.kind == Influence::Kind::face) return 8;
  if (influence.kind == Influence::Kind::muscle) return 6;
  return in_hand(influence) ? 1 : 4;
}

float helper_reach(const Influence& influence) {
  return influence.kind == Influence::Kind::muscle ? 0.004f : 0.0012f;
}

// Upper chest muscles answer to the arm on their side, and the rest to their bone's parent.
int neighbour_of(const Anatomy& anatomy, const Influence& influence) {
  const Bone& bone = anatomy.bones[influence.bone];
  if (influence.kind == Influence::Kind::muscle && bone.name == "spine_4") {
    return anatomy.bone(influence.bind.origin().x < 0 ? "upper_arm_r" : "upper_arm_l");
  }
  return bone.parent < 0 ? anatomy.bone("spine_1") : bone.parent;
}

// The joint on its bone. Along a limb, it takes a share of the twist of the next bone.
Ref add_base(Graph& graph, const Anatomy& anatomy, const Influence& influence,
             const std::vector<Ref>& bones, bool light) {
  const Bone& bone = anatomy.bones[influence.bone];
  const Affine local = inverse(bone.rest) * influence.bind;
  Ref carrier = bones[influence.bone];
  if (!light && influence.kind == Influence::Kind::segment && influence.along > 0 &&
      (bone.name.starts_with("forearm") || bone.name.starts_with("shin"))) {
    const int next = influence.bone + 1;
    const Ref straight = add_offset(graph, influence.name + ".twist_target", bones[next],
                                    inverse(anatomy.bones[next].rest) * bone.rest);
    carrier = add_twist(graph, influence.name + ".twist", carrier, straight, influence.along);
  }
  const Ref place =
      add_offset(graph, influence.name + ".place", carrier, Affine::translation(local.origin()));
  return add_offset(graph, influence.name + ".base", place,
                    Affine::translation(-local.origin()) * local);
}

// The same bones, but each part's only after all the joints of the part before: what happens when
// a rigger passes one limb's matrices through another's array node.
class Turnstile {
 public:
  Turnstile(Graph& graph, const std::vector<Ref>& bones)
      : graph_(graph), bones_(bones), gated_(bones) {}

  const std::vector<Ref>& bones() const { return gated_; }

  void open(const Anatomy& anatomy, const std::string& part, std::vector<Ref> earlier_joints) {
    std::map<int, std::uint32_t> place_of;
    for (const Influence& influence : anatomy.influences) {
      if (influence.part != part || place_of.contains(influence.bone)) continue;
      place_of[influence.bone] = earlier_joints.size();
      earlier_joints.push_back(bones_[influence.bone]);
    }
    const Ref list =
        add_matrix_list(graph_, part + ".after_previous_part", std::move(earlier_joints));
    gated_ = bones_;
    for (const auto& [bone, place] : place_of) {
      gated_[bone] =
          add_pick(graph_, part + "." + anatomy.bones[bone].name + ".in_turn", list, place);
    }
  }

 private:
  Graph& graph_;
  const std::vector<Ref>& bones_;
  std::vector<Ref> gated_;
};

}  // namespace

MotionSystem add_motion_system(Graph& graph, const Anatomy& anatomy, const MotionOptions& options) {
  const std::int64_t first = graph.node_count();
  MotionSystem motion{.bones = add_skeleton(graph, anatomy, options.light),
                      .joints = std::vector<Ref>(anatomy.influences.size()),
                      .drag_control = "index_1_r.rotate"};

  std::vector<std::string> parts;
  std::int64_t shares_left = 0, joints_left = std::ssize(anatomy.influences);
  for (const Influence& influence : anatomy.influences) {
    if (std::ranges::find(parts, influence.part) == parts.end()) parts.push_back(influence.part);
    shares_left += helper_share(influence);
  }

  Random random(options.seed);
  Turnstile turnstile(graph, motion.bones);
  std::vector<Ref> part_joints;
  // Nodes that the layout adds are left out of the count, so that both layouts get the same
  // helpers.
  std::int64_t wanted = first + options.nodes;
  for (const std::string& part : parts) {
    graph.set_part(part);
    wanted -= graph.node_count();
    if (options.serial && !part_joints.empty()) turnstile.open(anatomy, part, part_joints);
    wanted += graph.node_count();
    part_joints.clear();
    for (std::size_t index = 0; index < anatomy.influences.size(); ++index) {
      const Influence& influence = anatomy.influences[index];
      if (influence.part != part) continue;
      const auto posed = [&](int bone) {
        return Posed{turnstile.bones()[bone], anatomy.bones[bone].rest};
      };
      const HelperSite site{
          .name = influence.name,
          .base = {add_base(graph, anatomy, influence, turnstile.bones(), options.light),
                   influence.bind},
          .bone = posed(influence.bone),
          .neighbour = posed(neighbour_of(anatomy, influence)),
          .reach = helper_reach(influence),
          .light = options.light,
          .legacy = options.legacy};
      const std::int64_t spare = wanted - graph.node_count() - 2 * --joints_left;
      motion.joints[index] =
          add_helper_rigs(graph, site, spare * helper_share(influence) / shares_left, random);
      shares_left -= helper_share(influence);
      part_joints.push_back(motion.joints[index]);
    }
  }
  return motion;
}

}  // namespace rigscale
