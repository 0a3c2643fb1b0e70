// A player's two streams: the requests that it has out, and the workers' answers to them.
// Everything throws RedisError. One thread uses it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/fill/queue.h"

namespace rigscale::fill {

class Post {
 public:
  struct Letter {
    Key job;
    Answer answer;
  };

  // Enrols the player, and makes empty streams in the place of any that it had.
  void open(Redis& redis);
  // Call it about every second.
  void stay(Redis& redis) const;
  void close(Redis& redis) const { leave(redis, Roster::players, {player_}); }

  // By the caller's name for each.
  const std::map<Key, std::string>& waiting() const { return waiting_; }
  void send(Redis& redis, Key job, const Request& request);
  // A worker that has begun it still answers.
  void withdraw(Redis& redis, Key job);

  // Throws a RedisError of Kind::no_queue if the streams, or requests in them, have been lost.
  std::vector<Letter> receive(Redis& redis, bool wait);

 private:
  const Key player_ = cache::random_key();
  const std::string requests_ = name_in_redis("requests", player_);
  const std::string answers_ = name_in_redis("answers", player_);
  std::string last_answer_;
  std::map<Key, std::string> waiting_;
  std::map<std::string, Key> job_of_request_;  // the withdrawn ones too
};

}  // namespace rigscale::fill
