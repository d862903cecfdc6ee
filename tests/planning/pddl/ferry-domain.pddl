; A ferry that carries vehicles, with most of what real files do. Größe is a word in UTF-8.
(DEFINE (DOMAIN Ferry-Port)
  (:types car truck - vehicle  truck - heavy  quay object)
  (:constants Home-Quay - quay)
  (:predicates (at?v - vehicle ?q - quay) (ferry-at ?q) (aboard ?v - (either car truck)) (linked ?q ?q)
               (is ?a ?b) (true) (sail) (wet ?v) (within-reach ?q))
  (:functions (total-cost) - number (Crossing-Time ?a ?b - quay) - number)

  (:derived (within-reach ?q - quay) (ferry-at ?q))
  (:derived (within-reach ?q - quay) (exists (?p - quay) (and (within-reach ?p) (linked ?p ?q))))

  (:action Drive-On
    :parameters (?v - (either car truck) ?q - quay)
    :precondition (and (at ?v ?q) (ferry-at ?q) (not (exists (?h - heavy) (aboard ?h))))
    :effect (and (aboard ?v) (not (at ?v ?q)) (increase (total-cost) 1)))

  (:action drive-off
    :parameters (?v - vehicle ?q - quay)
    :precondition (and (aboard ?v) (ferry-at ?q) (and))
    :effect (and (at ?v ?q) (not (aboard ?v))))

  (:action sail
    :parameters (?from ?to - quay)
    :precondition (and (ferry-at ?from) (not (= ?from ?to)) (or (linked ?from ?to) (linked ?to ?from)))
    :effect (and (not (ferry-at ?from)) (ferry-at ?to) (not (sail)) (sail) (true) (is ?to Home-Quay)
                 (forall (?v - car) (when (aboard ?v) (wet ?v)))
                 (increase (total-cost) (crossing-time ?from ?to)))))
